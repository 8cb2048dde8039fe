#include "formats/onnx/onnx.h"

#include <fmt/format.h>

#include <protozero/exception.hpp>

#include "formats/onnx/describe.h"
#include "formats/onnx/export.h"
#include "formats/onnx/functions.h"
#include "formats/onnx/graph_reader.h"
#include "formats/onnx/order.h"
#include "formats/onnx/part.h"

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

class OnnxSource final : public Source, public Exportable {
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

  Description summarise(const OperatorTable& /*operators*/) const override {
    return onnx::summarise(model_);
  }

  Graph read(const OperatorTable& operators, const Allocator& allocator) const override {
    return read(*model_.graph, operators, allocator);
  }

  // The rest is dropped first, so that it is not read and need not be supported.
  Graph read_part(const OperatorTable& operators, const Allocator& allocator,
                  std::span<const std::string> outputs) const override {
    return read(part_of(*model_.graph, outputs), operators, allocator);
  }

  Export export_part(const ExportWishes& wishes) const override {
    return onnx::export_part(bytes_.view(), *model_.graph, folders_, wishes);
  }

 private:
  Graph read(const GraphProto& graph, const OperatorTable& operators,
             const Allocator& allocator) const {
    const std::vector<std::string> unsupported = find_unsupported(graph, operators);
    if (!unsupported.empty()) {
      fail(Fault::kModel, "{} uses what Sprat does not support: {}", label(),
           fmt::format("{}", fmt::join(unsupported, "; ")));
    }
    try {
      TensorReader tensors(bytes_, folders_, allocator);
      return read_graph(graph, operators, tensors);
    } catch (const Error& error) {
      fail(error.fault(), "{}: {}", label(), error.what());
    }
  }

  SourceBytes bytes_;
  ModelProto model_;
  DataFolders folders_;
};

}  // namespace

std::unique_ptr<Source> open(SourceBytes bytes, const SourceOptions& options) {
  return std::make_unique<OnnxSource>(std::move(bytes), options);
}

}  // namespace sprat::onnx
