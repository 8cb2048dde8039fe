#include "foreign/onnxruntime/callee.h"

#include <algorithm>

#include "core/narrow.h"
#include "foreign/onnxruntime/library.h"

namespace sprat::foreign::ort {
namespace {

bool has_loop(const Session& session) {
  return std::ranges::any_of(through_plug_in(Fault::kDevice, [&] { return session.assignments(); }),
                             [](const Assignment& node) { return node.op == "Loop"; });
}

class SessionCallee final : public Callee {
 public:
  explicit SessionCallee(std::shared_ptr<const Session> session)
      : session_(std::move(session)), may_never_end_(has_loop(*session_)) {}

  std::vector<Datum> call(const Call& call) const override {
    std::vector<Elements> inputs;
    for (const Datum& input : call.inputs) {
      const Tensor& tensor = input.tensor();
      inputs.push_back(
          {static_cast<int32_t>(tensor.dtype()), tensor.shape(), tensor.data(), tensor.bytes()});
    }
    std::vector<Datum> results;
    const auto take = [&](const Elements& result) {
      const Shape shape(result.shape.begin(), result.shape.end());
      results.emplace_back(Tensor::borrow(static_cast<DType>(result.dtype), shape, result.data)
                               .copy(call.allocator, "the results"));
    };
    // Polling costs a thread for each run, which other models are spared.
    std::function<void()> poll;
    if (may_never_end_) poll = [&] { call.team.poll_stop(); };
    through_plug_in(Fault::kInput, [&] { session_->run(inputs, take, poll); });
    return results;
  }

 private:
  std::shared_ptr<const Session> session_;
  bool may_never_end_;
};

}  // namespace

void check_passable(const Spec& spec) {
  const NarrowType* narrow = NarrowType::find(spec.dtype);
  if (spec.kind != ValueKind::kTensor || spec.dtype == DType::kUndefined) {
    fail(Fault::kDevice, "it takes and gives only tensors, and \"{}\" is not one", spec.name);
  }
  // Its numbers for element types are ONNX's only as far as this one.
  if (spec.dtype > DType::kFloat4E2M1) {
    fail(Fault::kDevice, "it cannot take or give \"{}\", whose element type is newer than float4",
         spec.name);
  }
  if (spec.dtype == DType::kString || (narrow != nullptr && narrow->bits < 8)) {
    fail(Fault::kDevice, "it cannot take or give \"{}\", which is {}", spec.name,
         name_of(spec.dtype));
  }
}

std::vector<Spec> outputs_of(const Session& session) {
  std::vector<Spec> specs;
  for (const Output& output : session.outputs()) {
    Spec& spec =
        specs.emplace_back(Spec{.name = output.name, .dtype = static_cast<DType>(output.dtype)});
    check_passable(spec);
    if (output.shape.empty()) continue;
    spec.axes.emplace(output.shape.size());
    for (size_t i = 0; i < output.shape.size(); ++i) {
      (*spec.axes)[i] = output.shape[i] >= 0 ? AxisSpec{output.shape[i], {}}
                                             : AxisSpec{std::nullopt, output.symbols[i]};
    }
  }
  return specs;
}

std::shared_ptr<const Callee> callee_of(std::shared_ptr<const Session> session) {
  return std::make_shared<SessionCallee>(std::move(session));
}

}  // namespace sprat::foreign::ort
