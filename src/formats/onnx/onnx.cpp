#include "formats/onnx/onnx.h"

#include <fmt/format.h>

#include <protozero/exception.hpp>

#include "formats/onnx/describe.h"
#include "formats/onnx/functions.h"
#include "formats/onnx/graph_reader.h"
#include "formats/onnx/order.h"

namespace sprat::onnx {
namespace {

ModelProto parse_or_explain(const SourceBytes& bytes) {
  std::string cause;
  try {
    ModelProto model = parse_model(bytes.view());
    if (model.graph && !model.opsets.empty()) return model;
    cause = model.graph ? "it ends before naming an opset" : "it ends before its graph";
  } catch (const protozero::end_of_buffer_exception&) {
    cause = "it ends in the middle of a field";
  } catch (const protozero::exception&) {
    cause = "a field is not valid protobuf";
  } catch (const Error& error) {
    if (error.fault() != Fault::kModel) fail(error.fault(), "{}: {}", bytes.label(), error.what());
    cause = error.what();
  }
  // Writers start with the IR version: field 1, an integer.
  if (!bytes.view().starts_with('\x08')) {
    fail(Fault::kModel, "{} is not an ONNX model", bytes.label());
  }
  fail(Fault::kModel, "{} is truncated or damaged, or is not an ONNX model: {}", bytes.label(),
       cause);
}

class OnnxSource final : public Source {
 public:
  OnnxSource(SourceBytes bytes, const SourceOptions& options)
      : bytes_(std::move(bytes)),
        model_(parse_or_explain(bytes_)),
        folders_(data_folders(bytes_.path(), options.external_data)) {
    try {
      inline_functions(model_);
    } catch (const Error& error) {
      fail(error.fault(), "{}: {}", bytes_.label(), error.what());
    }
    find_captures(*model_.graph);
  }

  const std::string& label() const override { return bytes_.label(); }

  Description describe(const OperatorTable& operators) const override {
    return onnx::describe(model_, operators);
  }

  Graph read(const OperatorTable& operators, const Allocator& allocator) const override {
    const std::vector<std::string> unsupported = find_unsupported(model_, operators);
    if (!unsupported.empty()) {
      fail(Fault::kModel, "{} uses what Sprat does not support: {}", label(),
           fmt::format("{}", fmt::join(unsupported, "; ")));
    }
    try {
      TensorReader tensors(bytes_, folders_, allocator);
      return read_graph(*model_.graph, operators, tensors);
    } catch (const Error& error) {
      fail(error.fault(), "{}: {}", label(), error.what());
    }
  }

 private:
  SourceBytes bytes_;
  ModelProto model_;
  DataFolders folders_;
};

}  // namespace

std::unique_ptr<Source> open(SourceBytes bytes, const SourceOptions& options) {
  return std::make_unique<OnnxSource>(std::move(bytes), options);
}

}  // namespace sprat::onnx
