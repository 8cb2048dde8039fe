#include "ops/work.h"

#include <algorithm>

#include "ops/rules.h"

namespace sprat::ops {
namespace {

double count_of(std::span<const Dim> shape) {
  return static_cast<double>(product(shape).example());
}

double largest_count(const std::vector<Value*>& values) {
  double count = 0;
  for (const Value* value : values) {
    if (value != nullptr) count = std::max(count, count_of(value->shape));
  }
  return count;
}

}  // namespace

double result_count(const Node& node) { return largest_count(node.outputs); }

double product_work(const Node& node) {
  const Dims& rows = node.input(0)->shape;
  const bool is_turned = flag(node.attributes, "transA") && rows.size() > 1;
  return result_count(node) * static_cast<double>(rows.rbegin()[is_turned ? 1 : 0].example());
}

double convolution_work(const Node& node) {
  const double filter = count_of(std::span(node.input(1)->shape).subspan(1));
  return std::max(count_of(node.input(0)->shape), result_count(node)) * filter;
}

double window_work(const Node& node) {
  double work = result_count(node);
  for (const int64_t size : node.attributes.get<Ints>("kernel_shape")) {
    work *= static_cast<double>(size);
  }
  return work;
}

double quadratic_work(const Node& node) {
  const double inputs = largest_count(node.inputs);
  return inputs * std::max(inputs, result_count(node));
}

}  // namespace sprat::ops
