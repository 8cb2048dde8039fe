// Sprat for C++20: owning handles and exceptions over sprat.h, whose comments apply here too.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "sprat/sprat.h"

// The inner namespace keeps these symbols apart from the engine's own.
namespace sprat {
inline namespace api {

class Error : public std::runtime_error {
 public:
  Error(sprat_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  sprat_status status() const { return status_; }

 private:
  sprat_status status_;
};

template <class T>
constexpr sprat_dtype dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return SPRAT_BOOL;
  } else if constexpr (std::is_same_v<T, sprat_string>) {
    return SPRAT_STRING;
  } else if constexpr (std::is_integral_v<T>) {
    using BySize = std::array<sprat_dtype, 8>;
    constexpr BySize kSigned{SPRAT_INT8, SPRAT_INT16, 0, SPRAT_INT32, 0, 0, 0, SPRAT_INT64};
    constexpr BySize kUnsigned{SPRAT_UINT8, SPRAT_UINT16, 0, SPRAT_UINT32, 0, 0, 0, SPRAT_UINT64};
    return std::get<sizeof(T) - 1>(std::is_signed_v<T> ? kSigned : kUnsigned);
  } else {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>, "not an element type");
    return std::is_same_v<T, float> ? SPRAT_FLOAT32 : SPRAT_FLOAT64;
  }
}

namespace detail {

inline void check(sprat_status status) {
  if (status != SPRAT_OK) throw Error(status, sprat_last_error());
}

inline void expect_dtype(sprat_dtype held, sprat_dtype asked) {
  if (held == asked) return;
  throw Error(SPRAT_USAGE_ERROR, std::string("the elements are ") + sprat_dtype_name(held) +
                                     ", not " + sprat_dtype_name(asked));
}

struct Free {
  void operator()(char* text) const { sprat_text_free(text); }
  void operator()(sprat_value* value) const { sprat_value_free(value); }
  void operator()(sprat_source* source) const { sprat_source_free(source); }
  void operator()(sprat_model* model) const { sprat_model_free(model); }
  void operator()(sprat_binding* binding) const { sprat_binding_free(binding); }
};

template <class T>
using Handle = std::unique_ptr<T, Free>;

// Calls a C function whose last argument receives a new T.
template <class T, class Function, class... Args>
Handle<T> make(Function function, Args... arguments) {
  T* result = nullptr;
  check(function(arguments..., &result));
  return Handle<T>(result);
}

inline size_t element_count(std::span<const int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies<>());
}

}  // namespace detail

// JSON, as from sprat_devices.
inline std::string devices() { return detail::make<char>(sprat_devices).get(); }

inline std::string devices(const char* kind) {
  return detail::make<char>(sprat_devices_of_kind, kind).get();
}

// An input or a result of a run.
class Value {
 public:
  explicit Value(sprat_value* owned) : handle_(owned) {}

  // Refers to the caller's elements, which must outlive the value.
  Value(sprat_dtype dtype, std::span<const int64_t> shape, const void* data,
        const int64_t* byte_strides = nullptr)
      : handle_(detail::make<sprat_value>(sprat_tensor_wrap, dtype, shape.size(), shape.data(),
                                          byte_strides, data)) {}

  // The same for memory that a run may write a result to.
  static Value writable(sprat_dtype dtype, std::span<const int64_t> shape, void* data,
                        const int64_t* byte_strides = nullptr) {
    return Value(detail::make<sprat_value>(sprat_tensor_wrap_writable, dtype, shape.size(),
                                           shape.data(), byte_strides, data)
                     .release());
  }

  template <class Elements>
  static Value writable(Elements& elements, const std::vector<int64_t>& shape) {
    return writable(Value(elements, shape).dtype(), shape, std::data(elements));
  }

  // Refers to a vector, array or span in row-major order, which must outlive the value.
  template <class Elements>
  Value(Elements& elements, const std::vector<int64_t>& shape)
      : Value(dtype_of<std::remove_cvref_t<decltype(*std::data(elements))>>(), shape,
              std::data(elements)) {
    if (std::size(elements) != size()) {
      throw Error(SPRAT_INPUT_ERROR, "the shape takes " + std::to_string(size()) +
                                         " elements, but there are " +
                                         std::to_string(std::size(elements)));
    }
  }

  // Refers to the caller's elements in the memory of a device such as "cuda:0".
  static Value on_device(const char* device, sprat_dtype dtype, std::span<const int64_t> shape,
                         const void* data, const int64_t* byte_strides = nullptr) {
    return Value(detail::make<sprat_value>(sprat_tensor_wrap_device, device, dtype, shape.size(),
                                           shape.data(), byte_strides, data)
                     .release());
  }

  // A sequence, a map or an optional, as from sprat_value_compose.
  static Value compose(sprat_kind kind, const std::vector<const sprat_value*>& items) {
    return Value(
        detail::make<sprat_value>(sprat_value_compose, kind, items.data(), items.size()).release());
  }

  // A forest's rows, as from the sprat_table_ functions and sprat_sparse_compose.
  static Value table(const ArrowSchema* schema, const ArrowArray* batch) {
    return Value(detail::make<sprat_value>(sprat_table_wrap, schema, batch).release());
  }

  static Value table(ArrowArrayStream* stream) {
    return Value(detail::make<sprat_value>(sprat_table_read_stream, stream).release());
  }

  static Value table(int64_t rows, const std::vector<sprat_column>& columns) {
    return Value(
        detail::make<sprat_value>(sprat_table_compose, rows, columns.data(), columns.size())
            .release());
  }

  static Value sparse(int64_t columns, const sprat_value* row_starts,
                      const sprat_value* entry_columns, const sprat_value* entries) {
    return Value(
        detail::make<sprat_value>(sprat_sparse_compose, columns, row_starts, entry_columns, entries)
            .release());
  }

  sprat_kind kind() const {
    sprat_kind result = SPRAT_TENSOR;
    detail::check(sprat_value_get_kind(get(), &result, nullptr));
    return result;
  }

  // None for a tensor. They may outlive this value.
  std::vector<Value> items() const {
    size_t count = 0;
    detail::check(sprat_value_get_kind(get(), nullptr, &count));
    std::vector<Value> result;
    result.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      result.emplace_back(detail::make<sprat_value>(sprat_value_get_item, get(), i).release());
    }
    return result;
  }

  // The keys and the values, as from sprat_value_get_maps.
  std::optional<std::pair<Value, Value>> maps() const {
    sprat_value* keys = nullptr;
    sprat_value* values = nullptr;
    detail::check(sprat_value_get_maps(get(), &keys, &values));
    if (keys == nullptr) return std::nullopt;
    return std::pair(Value(keys), Value(values));
  }

  const char* device() const {
    const char* result = nullptr;
    detail::check(sprat_tensor_get_device(get(), &result));
    return result;
  }

  sprat_dtype dtype() const {
    sprat_dtype result = SPRAT_UNDEFINED;
    detail::check(sprat_tensor_get(get(), &result, nullptr, nullptr, nullptr));
    return result;
  }

  std::span<const int64_t> shape() const {
    size_t rank = 0;
    const int64_t* sizes = nullptr;
    detail::check(sprat_tensor_get(get(), nullptr, &rank, &sizes, nullptr));
    return {sizes, rank};
  }

  size_t size() const { return detail::element_count(shape()); }

  void* data() const {
    void* result = nullptr;
    detail::check(sprat_tensor_get(get(), nullptr, nullptr, nullptr, &result));
    return result;
  }

  // A result's elements. Throws unless they are of type T.
  template <class T>
  std::span<T> elements() const {
    detail::expect_dtype(dtype(), dtype_of<std::remove_const_t<T>>());
    return {static_cast<T*>(data()), size()};
  }

  // A copy of a tensor of numbers in another type, such as SPRAT_FLOAT32.
  Value cast(sprat_dtype dtype) const {
    return Value(detail::make<sprat_value>(sprat_tensor_cast, get(), dtype).release());
  }

  sprat_value* get() const { return handle_.get(); }
  sprat_value* release() { return handle_.release(); }

  // NOLINTNEXTLINE(google-explicit-constructor): lets an input be written {"name", value}.
  operator const sprat_value*() const { return get(); }

 private:
  detail::Handle<sprat_value> handle_;
};

struct SourceOptions {
  std::filesystem::path external_data = {};
  bool allow_native_code = false;
  int32_t hexagon_debug_level = 0;

  sprat_source_options to_c() const {
    sprat_source_options options = SPRAT_SOURCE_OPTIONS_INIT;
    if (!external_data.empty()) options.external_data = external_data.c_str();
    options.allow_native_code = allow_native_code ? 1 : 0;
    options.hexagon_debug_level = hexagon_debug_level;
    return options;
  }
};

// A model file, opened once.
class Source {
 public:
  explicit Source(const std::filesystem::path& path, const SourceOptions& options = {}) {
    const sprat_source_options c_options = options.to_c();
    handle_ = detail::make<sprat_source>(sprat_source_open, path.c_str(), &c_options);
  }

  // The bytes must outlive the source.
  explicit Source(std::span<const std::byte> bytes, const SourceOptions& options = {}) {
    const sprat_source_options c_options = options.to_c();
    handle_ =
        detail::make<sprat_source>(sprat_source_open_bytes, bytes.data(), bytes.size(), &c_options);
  }

  explicit Source(std::span<const sprat_part> parts, const SourceOptions& options = {}) {
    const sprat_source_options c_options = options.to_c();
    handle_ =
        detail::make<sprat_source>(sprat_source_open_parts, parts.data(), parts.size(), &c_options);
  }

  // JSON, as from sprat_source_inspect.
  std::string inspect() const { return detail::make<char>(sprat_source_inspect, get()).get(); }
  std::string external_data() const {
    return detail::make<char>(sprat_source_external_data, get()).get();
  }

  const sprat_source* get() const { return handle_.get(); }

 private:
  detail::Handle<sprat_source> handle_;
};

// The sizes that an axis may have: as the file declares, one size, or {min, opt, max}.
struct Range : sprat_range {
  Range() : sprat_range SPRAT_ANY_SIZE {}
  // NOLINTNEXTLINE(google-explicit-constructor): lets a shape be written {{1, 4, 8}, 3, {}, {}}.
  Range(int64_t size) : sprat_range{size, size, size} {}
  Range(int64_t least, int64_t usual, int64_t most) : sprat_range{least, usual, most} {}
};

// Zero stands for the default.
struct ModelOptions {
  int32_t threads = 0;
  bool optimize = true;
  uint64_t memory_limit = 0;
  std::string device = "cpu";
  std::string precision = "fp32";
  std::optional<std::filesystem::path> cache = {};  // An empty path for none.
  std::vector<std::string> outputs = {};
  std::map<std::string, std::vector<Range>> shapes = {};
  int64_t warmup = 0;
  std::filesystem::path calibration = {};
  double warmup_timeout = 0;
  int (*interrupt)(void* context) = nullptr;
  void* interrupt_context = nullptr;

  // The C struct, with the lists that it points to. It points into these options too.
  struct ForC : sprat_model_options {
    std::vector<const char*> output_list = {};
    std::vector<sprat_shape> shape_list = {};
    std::vector<std::vector<sprat_range>> range_lists = {};
  };

  ForC to_c() const {
    ForC options{SPRAT_MODEL_OPTIONS_INIT};
    options.threads = threads;
    options.plain = optimize ? 0 : 1;
    options.memory_limit = memory_limit;
    options.device = device.c_str();
    options.precision = precision.c_str();
    if (cache) options.cache = cache->c_str();
    for (const std::string& name : outputs) options.output_list.push_back(name.c_str());
    options.outputs = options.output_list.data();
    options.output_count = outputs.size();
    for (const auto& [name, axes] : shapes) {
      const auto& ranges = options.range_lists.emplace_back(axes.begin(), axes.end());
      options.shape_list.push_back({name.c_str(), ranges.size(), ranges.data()});
    }
    options.shapes = options.shape_list.data();
    options.shape_count = shapes.size();
    options.warmup = warmup;
    options.calibration = calibration.c_str();
    options.warmup_timeout = warmup_timeout;
    options.interrupt = interrupt;
    options.interrupt_context = interrupt_context;
    return options;
  }
};

struct RunOptions {
  std::vector<const char*> outputs = {};  // Empty for all of them.
  double timeout = 0;
  int (*interrupt)(void* context) = nullptr;
  void* interrupt_context = nullptr;
  bool results_on_device = false;
  std::vector<sprat_buffer> buffers = {};
  sprat_times* times = nullptr;
  int64_t threads = 0;

  sprat_run_options to_c() const {
    sprat_run_options options = SPRAT_RUN_OPTIONS_INIT;
    options.timeout = timeout;
    options.interrupt = interrupt;
    options.interrupt_context = interrupt_context;
    options.results_on_device = results_on_device ? 1 : 0;
    if (!outputs.empty()) options.outputs = outputs.data();
    options.buffers = buffers.data();
    options.buffer_count = buffers.size();
    options.times = times;
    options.threads = threads;
    return options;
  }
};

struct ImageOptions {
  int64_t height = 0;
  int64_t width = 0;
  int64_t shorter_side = 0;
  std::vector<float> mean = {};
  std::vector<float> scale = {};
  std::string layout = {};
  bool bgr = false;

  sprat_image_options to_c() const {
    return {sizeof(sprat_image_options),
            height,
            width,
            shorter_side,
            mean.data(),
            mean.size(),
            scale.data(),
            scale.size(),
            layout.empty() ? nullptr : layout.c_str(),
            bgr ? 1 : 0};
  }
};

// A model ready to run. Any number of threads may use one at once.
class Model {
 public:
  using Inputs = std::span<const sprat_input>;
  using Specs = std::span<const sprat_spec* const>;

  explicit Model(const Source& source, const ModelOptions& options = {}) {
    const ModelOptions::ForC c_options = options.to_c();
    handle_ = detail::make<sprat_model>(sprat_model_create, source.get(), &c_options);
    detail::check(sprat_model_get_info(get(), &info_));
  }

  explicit Model(const std::filesystem::path& path, const ModelOptions& options = {})
      : Model(Source(path), options) {}

  const sprat_model_info& info() const { return *info_; }
  Specs inputs() const { return {info_->inputs, info_->input_count}; }
  Specs outputs() const { return {info_->outputs, info_->output_count}; }

  std::vector<Value> run(Inputs inputs, const RunOptions& options = {}) const {
    const sprat_run_options c_options = options.to_c();
    const size_t count = options.outputs.empty() ? info_->output_count : options.outputs.size();
    std::vector<sprat_value*> handles(count);
    std::vector<Value> results;
    results.reserve(count);
    detail::check(
        sprat_model_run(get(), &c_options, inputs.data(), inputs.size(), handles.data(), count));
    for (sprat_value* handle : handles) results.emplace_back(handle);
    return results;
  }

  std::vector<Value> run(std::initializer_list<sprat_input> inputs,
                         const RunOptions& options = {}) const {
    return run(Inputs(inputs.begin(), inputs.size()), options);
  }

  // What `input` takes, from the bytes of a JPEG or PNG file.
  Value read_image(const char* input, std::span<const std::byte> file,
                   const ImageOptions& options = {}) const {
    const sprat_image_options c_options = options.to_c();
    return Value(detail::make<sprat_value>(sprat_model_read_image, get(), input, file.data(),
                                           file.size(), &c_options)
                     .release());
  }

  // These four give JSON, as their C functions describe.
  std::string placement() const { return detail::make<char>(sprat_model_placement, get()).get(); }

  std::string statistics() const { return detail::make<char>(sprat_model_statistics, get()).get(); }

  std::string profile(Inputs inputs, const RunOptions& options = {}) const {
    const sprat_run_options c_options = options.to_c();
    return detail::make<char>(sprat_model_profile, get(), &c_options, inputs.data(), inputs.size())
        .get();
  }

  std::string check(const Model& reference, Inputs inputs, const RunOptions& options = {}) const {
    const sprat_run_options c_options = options.to_c();
    return detail::make<char>(sprat_model_check, get(), reference.get(), &c_options, inputs.data(),
                              inputs.size())
        .get();
  }

  const sprat_model* get() const { return handle_.get(); }

 private:
  detail::Handle<sprat_model> handle_;
  const sprat_model_info* info_ = nullptr;
};

// Inputs and buffers that are given once, as sprat_binding describes.
class Binding {
 public:
  Binding(const Model& model, const std::vector<sprat_input>& inputs,
          const std::vector<sprat_buffer>& buffers)
      : handle_(detail::make<sprat_binding>(sprat_binding_create, model.get(), inputs.data(),
                                            inputs.size(), buffers.data(), buffers.size())) {}

  void run(const RunOptions& options = {}) {
    const sprat_run_options c_options = options.to_c();
    detail::check(sprat_binding_run(handle_.get(), &c_options));
  }

 private:
  detail::Handle<sprat_binding> handle_;
};

}  // namespace api
}  // namespace sprat
