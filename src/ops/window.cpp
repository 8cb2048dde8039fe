#include "ops/window.h"

namespace sprat::ops {

Window window_of(const Site& site) {
  const Attributes& attributes = site.attributes();
  const Shape padding = site.sizes("padding");
  const auto middle = padding.begin() + std::ssize(padding) / 2;
  return {.kernel = attributes.get<Ints>("kernel_shape"),
          .strides = attributes.get<Ints>("strides"),
          .dilations = attributes.get<Ints>("dilations"),
          .pad_begin = {padding.begin(), middle},
          .pad_end = {middle, padding.end()}};
}

}  // namespace sprat::ops
