#include "runtime/check.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "core/narrow.h"
#include "core/strided.h"

namespace sprat {
namespace {

constexpr double kMismatch = std::numeric_limits<double>::infinity();

double relative_error(const Tensor& actual, DType dtype, const Shape& shape, const void* expected) {
  if (actual.dtype() != dtype || actual.shape() != shape) return kMismatch;
  if (dtype == DType::kString) {
    const std::span<Text> texts = actual.elements<Text>();
    const auto same = [](Text a, Text b) { return a.view() == b.view(); };
    return std::equal(texts.begin(), texts.end(), static_cast<const Text*>(expected), same)
               ? 0
               : kMismatch;
  }
  if (is_half(dtype)) {
    const NarrowType& type = *NarrowType::find(dtype);
    std::vector<float> values;
    std::vector<float> wanted;
    const auto* reference = static_cast<const uint16_t*>(expected);
    for (const uint16_t code : actual.elements<uint16_t>()) {
      wanted.push_back(type.decode(*reference));
      // The least difference before the rounding to 16 bits can be a whole step after it.
      const bool is_neighbour = std::abs(code - *reference++) == 1;
      values.push_back(is_neighbour ? wanted.back() : type.decode(code));
    }
    return relative_error(Tensor::borrow(DType::kFloat32, shape, values.data()), DType::kFloat32,
                          shape, wanted.data());
  }
  if (!FloatTypes::contains(dtype)) {
    const auto* bytes = static_cast<const std::byte*>(expected);
    return std::equal(bytes, bytes + actual.bytes(), actual.data()) ? 0 : kMismatch;
  }
  return FloatTypes::dispatch(dtype, [&]<class T>(T) {
    const auto* reference = static_cast<const T*>(expected);
    double difference = 0;
    double magnitude = 0;
    for (const double value : actual.elements<T>()) {
      const double wanted = *reference++;
      if (std::isfinite(wanted) && std::isfinite(value)) {
        difference = std::max(difference, std::abs(value - wanted));
        magnitude = std::max(magnitude, std::abs(wanted));
      } else if (value != wanted && !(std::isnan(value) && std::isnan(wanted))) {
        return kMismatch;
      }
    }
    return difference == 0 ? 0 : difference / magnitude;
  });
}

double relative_error(const Datum& actual, const Datum& expected) {
  if (actual.holds_maps() || expected.holds_maps()) {
    return relative_error(actual.spelt_out(), expected.spelt_out());
  }
  if (actual.kind() != expected.kind()) return kMismatch;
  if (expected.kind() == ValueKind::kTensor) {
    const Tensor& wanted = expected.tensor();
    return relative_error(actual.tensor(), wanted.dtype(), wanted.shape(), wanted.data());
  }
  const std::span<const Datum> items = actual.items(actual.kind());
  const std::span<const Datum> wanted = expected.items(expected.kind());
  if (items.size() != wanted.size()) return kMismatch;
  double error = 0;
  for (size_t i = 0; i < items.size(); ++i)
    error = std::max(error, relative_error(items[i], wanted[i]));
  return error;
}

// A float next to a rounding boundary may be quantised a step apart on the two paths, and all that
// follows would differ by far more than the tolerance. So the reference goes on with the model's
// integers, if none is further off than that.
void adopt_rounding(const StepView& step, const Value& value, const Tensor& actual,
                    void* expected) {
  const std::string_view op = step.node.op->name;
  const DType dtype = actual.dtype();
  if ((op != "QuantizeLinear" && op != "DynamicQuantizeLinear") || step.device != nullptr ||
      dtype != value.dtype || !NumberTypes::contains(dtype) || FloatTypes::contains(dtype) ||
      actual.shape() != step.sizes(value.shape)) {
    return;
  }
  const Ints ours = actual.to_vector<int64_t>();
  const Ints theirs = Tensor::borrow(dtype, actual.shape(), expected).to_vector<int64_t>();
  const auto is_neighbour = [](int64_t a, int64_t b) { return std::abs(a - b) <= 1; };
  if (std::equal(ours.begin(), ours.end(), theirs.begin(), is_neighbour)) {
    std::copy_n(actual.data(), actual.bytes(), static_cast<std::byte*>(expected));
  }
}

// Calls visit(value, dtype, data) for each of the file's tensors that the step has just written.
template <class Visit>
void for_each_tensor(const StepView& step, const Visit& visit) {
  for (size_t i = 0; i < step.frame.outputs.size(); ++i) {
    if (step.node.output(i) == nullptr) continue;
    std::optional<Tensor> fetched;
    if (step.device != nullptr) {
      fetched = step.device->fetch(step.task, i, step.sizes(step.node.output(i)->shape));
    }
    for (std::vector<const Value*> pending{step.node.output(i)}; !pending.empty();) {
      const Value& value = *pending.back();
      pending.pop_back();
      if (!value.name.empty()) {
        visit(value, fetched ? fetched->dtype() : value.dtype,
              fetched ? fetched->data() : step.frame.output(i));
      }
      for (const Use& use : value.uses) {
        if (use.node->op->flow == Flow::kReshape && use.input == 0) {
          pending.push_back(use.node->output());
        }
      }
    }
  }
}

Tensor copy_in_file_layout(const Value& value, DType dtype, Shape shape, const void* data,
                           const Allocator& allocator) {
  Shape strides = dense_strides(shape);
  if (!value.file_axes.empty()) {
    shape = permuted(shape, value.file_axes);
    strides = permuted(strides, value.file_axes);
  }
  const size_t size = size_of(dtype);
  const StridedLoop<2> loop = copy_loop(shape, size, dense_strides(shape), strides);
  Tensor copy(dtype, shape, allocator, "the check's copies");
  copy_strided(loop, size, copy.data(), data, 0, loop.count());
  return dtype == DType::kString ? copy.copy(allocator, "strings") : copy;
}

}  // namespace

CheckReport check(const Model& model, const Model& reference, std::span<const Input> inputs,
                  const StopCheck& stop) {
  if (model.outputs().size() != reference.outputs().size()) {
    fail(Fault::kUsage, "the model and its reference are not from the same source");
  }
  // The model's tensors are the ones kept, as fusion leaves it fewer.
  std::vector<Comparison> steps;
  std::map<std::string, std::pair<size_t, Tensor>> kept;
  const Observer keep = [&](const StepView& step) {
    for_each_tensor(step, [&](const Value& value, DType dtype, const void* data) {
      if (kept.contains(value.name)) return;
      kept[value.name] = {steps.size(), copy_in_file_layout(value, dtype, step.sizes(value.shape),
                                                            data, model.allocator())};
      steps.push_back({value.name, 0, step.operators(), step.origin()});
    });
  };
  const std::vector<Datum> actual = model.run(inputs, stop, &keep);

  CheckReport report;
  const std::shared_ptr<gpu::Device>& device = model.options().placement.device;
  if (device && device->half_precision()) report.tolerance = kHalfTolerance;
  const Observer compare = [&](const StepView& step) {
    for_each_tensor(step, [&](const Value& value, DType dtype, void* data) {
      const auto found = kept.extract(value.name);
      if (found.empty()) return;
      adopt_rounding(step, value, found.mapped().second, data);
      steps[found.mapped().first].error =
          relative_error(found.mapped().second, dtype, step.sizes(value.shape), data);
      ++report.tensors_compared;
    });
  };
  const std::vector<Datum> expected = reference.run(inputs, stop, &compare);

  for (size_t i = 0; i < actual.size(); ++i) {
    report.outputs.push_back({model.outputs()[i].name, relative_error(actual[i], expected[i])});
  }
  const auto differs = [&](const Comparison& comparison) { return !report.agrees(comparison); };
  const auto output = std::find_if(report.outputs.begin(), report.outputs.end(), differs);
  if (output != report.outputs.end()) {
    const auto step = std::find_if(steps.begin(), steps.end(), differs);
    report.first_difference = step != steps.end() ? *step : *output;
  }
  return report;
}

}  // namespace sprat
