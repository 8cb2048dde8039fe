// A picture's file as the tensor that one of a model's inputs takes.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "graph/spec.h"

namespace sprat {

// As sprat_image_options describes them.
struct ImageOptions {
  int64_t height = 0;
  int64_t width = 0;
  int64_t shorter_side = 0;
  std::vector<float> mean = {};
  std::vector<float> scale = {};
  bool is_bgr = false;
  std::optional<bool> has_channels_last = {};
};

// As sprat_image_axes describes them.
struct ImageAxes {
  int64_t batch;
  int64_t channels;
  int64_t height;
  int64_t width;
};

ImageAxes image_axes(const Spec& input, std::optional<bool> has_channels_last);

Tensor read_image(std::string_view file, const Spec& input, const ImageOptions& options,
                  const Allocator& allocator);

}  // namespace sprat
