#include "runtime/image_input.h"

#include <algorithm>
#include <cmath>

#include "core/checked.h"
#include "core/narrow.h"
#include "graph/evaluate.h"
#include "ops/images/codecs.h"
#include "ops/images/orientation.h"
#include "ops/table.h"

namespace sprat {
namespace {

// How an input holds a picture.
struct Layout {
  AxisSpec height;
  AxisSpec width;
  int64_t channels;
  bool has_channels_last;
  size_t rank;
};

bool could_be_channels(const AxisSpec& axis) {
  const int64_t size = axis.size.value_or(0);
  return size == 1 || size == 3;
}

Layout layout_of(const Spec& input, std::optional<bool> has_channels_last) {
  constexpr size_t kFullRank = 4;
  std::vector<AxisSpec> axes = input.axes.value_or(std::vector<AxisSpec>(kFullRank));
  const size_t rank = axes.size();
  const auto refuse = [&](std::string_view reason) {
    fail(Fault::kInput, "input \"{}\" takes {}, {}", input.name,
         input.axes ? to_string(*input.axes) : "any shape", reason);
  };
  if (rank < 2 || rank > kFullRank) refuse("which is not the shape of an image");
  if (rank == 2) return {axes[0], axes[1], 1, false, rank};
  if (rank == kFullRank) axes.erase(axes.begin());
  if (!has_channels_last && could_be_channels(axes.front()) == could_be_channels(axes.back())) {
    refuse("so give the layout, or a shape in which only one axis can be 1 or 3 channels");
  }
  const bool is_last = has_channels_last.value_or(could_be_channels(axes.back()));
  const AxisSpec& channels = is_last ? axes.back() : axes.front();
  if (channels.size && !could_be_channels(channels)) refuse("but an image has 1 or 3 channels");
  return {axes[is_last ? 0 : 1], axes[is_last ? 1 : 2], channels.size.value_or(3), is_last, rank};
}

// Upright, as float32 of shape [channels, height, width].
Tensor decode(std::string_view file, int64_t channels, const Allocator& allocator) {
  if (!std::in_range<int>(file.size())) fail(Fault::kLimit, "an image file must be under 2 GiB");
  const bool is_png = file.starts_with("\x89PNG");
  if (!is_png && !file.starts_with("\xff\xd8\xff")) {
    fail(Fault::kInput, "the bytes are not a JPEG or PNG file");
  }
  const Tensor stored = is_png ? ops::images::decode_png_with_alpha(file, allocator)
                               : ops::images::decode_jpeg(file, allocator);
  const ops::images::Orientation turn = ops::images::orientation_of(file);
  const int64_t rows = stored.shape()[0];
  const int64_t columns = stored.shape()[1];
  const int64_t depth = stored.shape()[2];
  Tensor planes(DType::kFloat32,
                turn.transposes ? Shape{channels, columns, rows} : Shape{channels, rows, columns},
                allocator, "a decoded image");
  const uint8_t* pixel = stored.data<uint8_t>();
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column, pixel += depth) {
      const int64_t y = turn.mirrors_rows ? rows - 1 - row : row;
      const int64_t x = turn.mirrors_columns ? columns - 1 - column : column;
      float* target = planes.data<float>() + (turn.transposes ? x * rows + y : y * columns + x);
      // What shows through is white, as on a page; the colour under a clear pixel is arbitrary.
      const float opacity = depth == 4 ? static_cast<float>(pixel[3]) / 255 : 1;
      const auto seen = [&](float level) { return 255 - opacity * (255 - level); };
      if (channels == 1) {
        *target = seen(ops::images::grey_of(pixel));
        continue;
      }
      for (int64_t c = 0; c < channels; ++c) target[c * rows * columns] = seen(pixel[c]);
    }
  }
  return planes;
}

// Bilinear with antialiasing, as in Pillow and torchvision.
Tensor resized(Tensor planes, int64_t height, int64_t width, const Allocator& allocator) {
  const Shape shape{planes.shape()[0], height, width};
  if (shape == planes.shape()) return planes;
  Graph graph(builtin_operators(), allocator);
  const Tensor sizes = Tensor::of(shape, {3}, allocator);
  Node& node = graph.add_node(
      graph.operators().builtin("Resize"),
      {graph.add_constant(planes), nullptr, nullptr, graph.add_constant(sizes)},
      {graph.add_value()},
      {{"mode", std::string("linear")}, {"antialias", int64_t{1}}, {"exclude_outside", int64_t{1}}},
      {"the image"});
  infer(node);
  return *evaluate(node, {planes, std::nullopt, std::nullopt, sizes}, allocator).front();
}

bool is_outside(int64_t size, const AxisSpec& axis) {
  return axis.range && (size < axis.range->least || size > axis.range->most);
}

Tensor resized(Tensor planes, const Layout& layout, const ImageOptions& options,
               const Allocator& allocator) {
  int64_t height = planes.shape()[1];
  int64_t width = planes.shape()[2];
  if (options.shorter_side > 0) {
    const int64_t shorter = std::min(height, width);
    height = checked_mul(height, options.shorter_side) / shorter;
    width = checked_mul(width, options.shorter_side) / shorter;
  } else {
    const bool needs_resizing =
        is_outside(height, layout.height) || is_outside(width, layout.width);
    const auto fitted = [&](int64_t size, const AxisSpec& axis) {
      return needs_resizing && axis.range ? axis.range->usual : axis.size.value_or(size);
    };
    height = options.height > 0 ? options.height : fitted(height, layout.height);
    width = options.width > 0 ? options.width : fitted(width, layout.width);
  }
  return resized(std::move(planes), height, width, allocator);
}

std::vector<float> per_channel(const std::vector<float>& given, int64_t channels, float otherwise,
                               std::string_view what) {
  if (given.size() > 1 && std::ssize(given) != channels) {
    fail(Fault::kUsage, "the {} has {} numbers, but the model takes {} channel{}", what,
         given.size(), channels, channels == 1 ? "" : "s");
  }
  return given.size() > 1 ? given
                          : std::vector<float>(channels, given.empty() ? otherwise : given[0]);
}

}  // namespace

ImageAxes image_axes(const Spec& input, std::optional<bool> has_channels_last) {
  const Layout layout = layout_of(input, has_channels_last);
  const auto rank = static_cast<int64_t>(layout.rank);
  const int64_t batch = rank == 4 ? 0 : -1;
  if (layout.has_channels_last) return {batch, rank - 1, rank - 3, rank - 2};
  return {batch, rank - 3, rank - 2, rank - 1};
}

Tensor read_image(std::string_view file, const Spec& input, const ImageOptions& options,
                  const Allocator& allocator) {
  if (input.dtype == DType::kUint8 && input.axes && input.axes->size() == 1) {
    return Tensor::borrow(input.dtype, {std::ssize(file)}, file.data()).copy(allocator, "an image");
  }
  const Layout layout = layout_of(input, options.has_channels_last);
  const int64_t channels = layout.channels;
  const std::vector<float> mean = per_channel(options.mean, channels, 0, "mean");
  const std::vector<float> scale = per_channel(options.scale, channels, 1, "scale");
  const bool takes_integers = !FloatTypes::contains(input.dtype) && !is_half(input.dtype);
  if (takes_integers &&
      std::any_of(scale.begin(), scale.end(), [](float by) { return std::abs(by) < 1; })) {
    fail(Fault::kUsage, "input \"{}\" is {}, so a scale below 1 would round the levels away",
         input.name, name_of(input.dtype));
  }
  const Tensor planes = resized(decode(file, channels, allocator), layout, options, allocator);

  const int64_t rows = planes.shape()[1];
  const int64_t columns = planes.shape()[2];
  const int64_t height = layout.height.size.value_or(rows);
  const int64_t width = layout.width.size.value_or(columns);
  if (height > rows || width > columns) {
    fail(Fault::kInput, "the image is resized to {} by {}, but input \"{}\" takes {}", rows,
         columns, input.name, to_string(*input.axes));
  }
  Shape shape = layout.has_channels_last ? Shape{1, height, width, channels}
                                         : Shape{1, channels, height, width};
  shape.erase(shape.begin(), shape.end() - static_cast<int64_t>(layout.rank));
  Tensor result(DType::kFloat32, shape, allocator, "an image");

  // Halves round to even, as in torchvision's centre crop.
  const auto margin = [](int64_t spare) { return std::llrint(static_cast<double>(spare) / 2); };
  for (int64_t c = 0; c < channels; ++c) {
    const int64_t plane = options.is_bgr ? channels - 1 - c : c;
    const float* corner = planes.data<float>() + (plane * rows + margin(rows - height)) * columns +
                          margin(columns - width);
    for (int64_t i = 0; i < height * width; ++i) {
      const float value = (corner[i / width * columns + i % width] - mean[c]) * scale[c];
      result.data<float>()[layout.has_channels_last ? i * channels + c : c * height * width + i] =
          takes_integers ? std::nearbyint(value) : value;
    }
  }
  return result;
}

}  // namespace sprat
