#include "capi/boundary.h"
#include "core/os.h"
#include "runtime/image_input.h"

namespace sprat::capi {
namespace {

std::optional<bool> has_channels_last(const char* name) {
  if (name == nullptr) return std::nullopt;
  const std::string_view layout = name;
  if (layout != "chw" && layout != "hwc") {
    fail(Fault::kUsage, "layout is \"{}\", but must be chw or hwc", layout);
  }
  return layout == "hwc";
}

ImageOptions image_options(const sprat_image_options* given) {
  const sprat_image_options options = read_options(given);
  if (std::min({options.height, options.width, options.shorter_side}) < 0) {
    fail(Fault::kUsage, "an image cannot be resized to a negative size");
  }
  const std::span mean = required(options.mean, options.mean_count, "mean");
  const std::span scale = required(options.scale, options.scale_count, "scale");
  return {options.height,
          options.width,
          options.shorter_side,
          {mean.begin(), mean.end()},
          {scale.begin(), scale.end()},
          options.bgr != 0,
          has_channels_last(options.layout)};
}

}  // namespace
}  // namespace sprat::capi

sprat_status sprat_model_read_image(const sprat_model* model, const char* input, const void* bytes,
                                    size_t size, const sprat_image_options* options,
                                    sprat_value** value) {
  namespace capi = sprat::capi;
  return capi::guarded([&] {
    const sprat::Model& engine = capi::required(model, "model").model;
    const std::span file = capi::required(static_cast<const char*>(bytes), size, "bytes");
    capi::required(value, "value");
    const sprat::Spec& spec = engine.inputs()[sprat::input_index(engine.inputs(), input, 0)];
    const sprat::os::FloatMode mode(sprat::os::FloatMode::Denormals::kKeep);
    sprat::Tensor image = sprat::read_image({file.data(), file.size()}, spec,
                                            capi::image_options(options), engine.allocator());
    image.unshare(engine.allocator());
    image.hand_over();
    *value = new sprat_value(capi::handle_of(image));
  });
}

sprat_status sprat_model_get_image_axes(const sprat_model* model, const char* input,
                                        const char* layout, sprat_image_axes* axes) {
  namespace capi = sprat::capi;
  return capi::guarded([&] {
    const std::vector<sprat::Spec>& specs = capi::required(model, "model").model.inputs();
    const sprat::ImageAxes found = sprat::image_axes(specs[sprat::input_index(specs, input, 0)],
                                                     capi::has_channels_last(layout));
    capi::required(axes, "axes") = {found.batch, found.channels, found.height, found.width};
  });
}
