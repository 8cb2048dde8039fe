// What every function of the C interface has in common.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/model.h"
#include "sprat/sprat.h"

// NOLINTBEGIN(readability-identifier-naming): sprat.h names these.
struct sprat_value {
  sprat::TensorView view;
  sprat::Datum owned = {};
  sprat::gpu::Memory owned_on_device = {};

  // `view` has no items if `owned` holds maps that share their keys: see whole_view.
  mutable std::shared_ptr<const sprat::TensorView> spelt_out = {};
};

struct sprat_source {
  std::unique_ptr<sprat::Source> source;
};

struct sprat_model {
  sprat_model(const sprat::Source& source, const sprat::ModelOptions& options);

  // The arrays that a sprat_spec points into.
  struct SpecStorage {
    sprat_spec spec;
    std::vector<int64_t> shape;
    std::vector<const char*> symbols;
    std::vector<sprat_range> ranges;
    std::unique_ptr<SpecStorage> element;
  };

  sprat::Model model;
  std::vector<SpecStorage> specs;
  std::vector<const sprat_spec*> spec_list;
  std::vector<const char*> metadata_keys;
  std::vector<const char*> metadata_values;
  std::vector<const char*> header_keys;
  std::vector<const char*> header_values;
  std::vector<std::pair<std::string, sprat_value>> weights;
  sprat_model_info info;

  // The caller's handle and each binding, so that they may be freed in any order.
  mutable std::atomic<size_t> owners = 1;
};
// NOLINTEND(readability-identifier-naming)

namespace sprat::capi {

// Records the exception in flight as the thread's last error.
sprat_status report_exception() noexcept;

template <class Body>
sprat_status guarded(const Body& body) noexcept {
  try {
    body();
    return SPRAT_OK;
  } catch (...) {
    return report_exception();
  }
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail(Fault::kUsage, "argument \"{}\" is null", name);
  return *pointer;
}

// Fields that an older caller lacks get their defaults. A newer caller may have more fields than
// this library, as long as it leaves them at theirs.
template <class Options>
Options read_options(const Options* given) {
  Options options{};
  if (given == nullptr) return options;
  if (given->struct_size < sizeof(given->struct_size)) {
    fail(Fault::kUsage, "the options' struct_size is not set; start from their _INIT macro");
  }
  const auto* bytes = reinterpret_cast<const unsigned char*>(given);
  const size_t known = std::min(given->struct_size, sizeof(Options));
  if (std::any_of(bytes + known, bytes + given->struct_size, [](int byte) { return byte != 0; })) {
    fail(Fault::kUsage, "an option is set that Sprat {} does not have", sprat_version());
  }
  std::memcpy(&options, given, known);
  return options;
}

template <class T>
std::span<const T> required(const T* items, size_t count, const char* name) {
  if (count > 0) required(items, name);
  return {items, count};
}

// A handle that owns the value's elements, which are then the caller's to change.
sprat_value handle_of(const Datum& value);

// The view with all its items, which lives as long as the value.
const TensorView& whole_view(const sprat_value& value);

Shape read_shape(size_t rank, const int64_t* sizes);
std::vector<Input> read_inputs(const sprat_input* inputs, size_t count);
StopCheck read_stop(const sprat_run_options& options);

}  // namespace sprat::capi
