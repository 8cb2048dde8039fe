// Running a user's function, and what it may ask of its call.
#include "graph/call.h"

#include "capi/boundary.h"
#include "capi/operators/user_operator.h"
#include "graph/step.h"
#include "runtime/convert.h"

using sprat::Allocator;
using sprat::DType;
using sprat::fail;
using sprat::Fault;
using sprat::Shape;
using sprat::Tensor;

// NOLINTNEXTLINE(readability-identifier-naming): operators.h names it.
struct sprat_call {
  sprat_call(const sprat::capi::UserNode& user, const Allocator& memory)
      : node(user), allocator(memory) {}

  // Empty for one that is left out.
  virtual const Tensor& layout(size_t input) const = 0;
  virtual const void* elements(size_t input) const = 0;

  // Where an output's elements go.
  virtual void* place(size_t output, DType dtype, std::span<const int64_t> shape) = 0;
  virtual void keep(size_t output, Tensor strings) = 0;

  const Tensor& input(size_t index) const {
    if (index < node.op().input_count()) return layout(index);
    fail(Fault::kModel, "there is no input {}; the operator has {}", index,
         node.op().input_count());
  }

  void check_output(size_t index, DType dtype) const {
    const DType given = node.op().output_type(index, layout(0).dtype());
    if (dtype == given) return;
    fail(Fault::kModel, "output {} is {}, but the operator declares {}", index, name_of(dtype),
         name_of(given));
  }

  const sprat::capi::UserNode& node;
  const Allocator& allocator;

 protected:
  ~sprat_call() = default;
};

namespace sprat::capi {
namespace {

const Tensor& left_out() {
  static const Tensor& kNone = *new Tensor;
  return kNone;
}

[[noreturn]] void refuse_missing(size_t output) {
  fail(Fault::kModel, "its function did not make output {}", output);
}

class WholeCall final : public sprat_call {
 public:
  WholeCall(const UserNode& user, const Call& call)
      : sprat_call(user, call.allocator), call_(call), outputs_(user.op().output_count()) {}

  std::vector<Datum> run(const std::vector<size_t>& wanted) && {
    for (size_t i = 0; i < call_.inputs.size(); ++i) {
      if (call_.has_input(i)) node.op().check_input(i, call_.tensor(i).dtype());
    }
    node.compute(*this);
    for (const size_t output : wanted) {
      if (outputs_[output].is_absent()) refuse_missing(output);
    }
    return std::move(outputs_);
  }

 private:
  const Tensor& layout(size_t input) const override {
    return call_.has_input(input) ? call_.tensor(input) : left_out();
  }

  const void* elements(size_t input) const override { return layout(input).data(); }

  void* place(size_t output, DType dtype, std::span<const int64_t> shape) override {
    outputs_[output] = Tensor(dtype, read_shape(shape.size(), shape.data()), allocator, "a result");
    return outputs_[output].tensor().data();
  }

  void keep(size_t output, Tensor strings) override { outputs_[output] = std::move(strings); }

  const Call& call_;
  std::vector<Datum> outputs_;
};

// The types and shapes of a step's operands, with no elements.
struct Layouts {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

class StepCall final : public sprat_call {
 public:
  StepCall(const UserNode& user, const Allocator& memory, const Layouts& layouts,
           const Frame& frame)
      : sprat_call(user, memory), layouts_(layouts), frame_(frame) {}

  void run() {
    std::fill_n(is_made(), layouts_.outputs.size(), false);
    node.compute(*this);
    for (size_t i = 0; i < layouts_.outputs.size(); ++i) {
      if (is_wanted(i) && !is_made()[i]) refuse_missing(i);
    }
  }

 private:
  bool* is_made() const { return reinterpret_cast<bool*>(frame_.scratch); }

  bool is_wanted(size_t output) const {
    return output < layouts_.outputs.size() &&
           layouts_.outputs[output].dtype() != DType::kUndefined;
  }

  const Tensor& layout(size_t input) const override {
    return input < layouts_.inputs.size() ? layouts_.inputs[input] : left_out();
  }

  const void* elements(size_t input) const override { return frame_.input(input); }

  void* place(size_t output, DType dtype, std::span<const int64_t> shape) override {
    if (!is_wanted(output)) {
      return unwanted_
          .emplace_back(dtype, read_shape(shape.size(), shape.data()), allocator, "a result")
          .data();
    }
    const Shape& ruled = layouts_.outputs[output].shape();
    if (!std::equal(shape.begin(), shape.end(), ruled.begin(), ruled.end())) {
      fail(Fault::kModel, "output {} has shape {}, but the shape rule gave {}", output,
           to_string(shape), to_string(ruled));
    }
    is_made()[output] = true;
    return frame_.output(output);
  }

  // The shape rule has refused strings in every output that the node uses.
  void keep(size_t /*output*/, Tensor /*strings*/) override {}

  const Layouts& layouts_;
  const Frame& frame_;
  std::vector<Tensor> unwanted_;
};

}  // namespace

Computation prepare_user_node(const Node& node) {
  std::vector<size_t> wanted;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] != nullptr) wanted.push_back(i);
  }
  return {[user = UserNode::of(node), wanted](const Call& call) {
    return WholeCall(*user, call).run(wanted);
  }};
}

Step bind_user_node(const Site& site) {
  Layouts layouts{std::vector<Tensor>(site.node().inputs.size()),
                  std::vector<Tensor>(site.node().outputs.size())};
  for (size_t i = 0; i < layouts.inputs.size(); ++i) {
    if (!site.has_input(i)) continue;
    layouts.inputs[i] = Tensor::borrow(site.input_dtype(i), site.input_shape(i), nullptr);
  }
  for (size_t i = 0; i < layouts.outputs.size(); ++i) {
    if (!site.has_output(i)) continue;
    layouts.outputs[i] = Tensor::borrow(site.output_dtype(i), site.output_shape(i), nullptr);
  }
  return {.run = [user = UserNode::of(site.node()), allocator = site.allocator(), layouts](
                     const Frame& frame) { StepCall(*user, allocator, layouts, frame).run(); },
          .scratch_bytes = layouts.outputs.size() * sizeof(bool)};
}

}  // namespace sprat::capi

using sprat::capi::guarded;
using sprat::capi::required;

sprat_status sprat_call_get_input(const sprat_call* call, size_t index, sprat_operand* input) {
  return guarded([&] {
    const Tensor& layout = required(call, "call").input(index);
    required(input, "input") =
        sprat::capi::to_operand(layout.dtype(), layout.shape(), call->elements(index));
  });
}

sprat_status sprat_call_keep_input(const sprat_call* call, size_t index, sprat_value** value) {
  return guarded([&] {
    Tensor kept = required(call, "call").input(index);
    required(value, "value");
    if (kept.dtype() == DType::kUndefined) fail(Fault::kModel, "input {} is left out", index);
    // A converted input of strings still refers to the caller's characters.
    if (kept.is_borrowed() || kept.dtype() == DType::kString) {
      kept = Tensor::borrow(kept.dtype(), kept.shape(), call->elements(index))
                 .copy(call->allocator, "an input that an operator keeps");
    }
    *value = new sprat_value(sprat::capi::handle_of(kept));
  });
}

sprat_status sprat_call_make_output(sprat_call* call, size_t index, sprat_dtype dtype, size_t rank,
                                    const int64_t* shape, void** data) {
  return guarded([&] {
    required(call, "call").check_output(index, static_cast<DType>(dtype));
    required(data, "data");
    if (rank > 0) required(shape, "shape");
    if (dtype == SPRAT_STRING) fail(Fault::kUsage, "strings are made by sprat_call_copy_output");
    *data = call->place(index, static_cast<DType>(dtype), {shape, rank});
  });
}

sprat_status sprat_call_copy_output(sprat_call* call, size_t index, const sprat_value* tensor) {
  return guarded([&] {
    const sprat::TensorView& view = required(tensor, "tensor").view;
    if (view.kind != sprat::ValueKind::kTensor || !view.device.empty()) {
      fail(Fault::kModel, "output {} must be a tensor in the host's memory", index);
    }
    required(call, "call").check_output(index, view.dtype);
    const Tensor dense = is_usable_as(view, view.dtype)
                             ? Tensor::borrow(view.dtype, view.shape, view.data)
                             : convert(view, {.dtype = view.dtype}, call->allocator);
    if (view.dtype == DType::kString) {
      call->keep(index, dense.copy(call->allocator, "a result"));
    } else {
      std::copy_n(dense.data(), dense.bytes(),
                  static_cast<std::byte*>(call->place(index, view.dtype, view.shape)));
    }
  });
}
