#include "stage.h"

#include <algorithm>
#include <limits>

namespace sprat::dlr {
namespace {

std::vector<Port> ports_of(Model::Specs specs) {
  std::vector<Port> ports;
  for (const sprat_spec* spec : specs) {
    if (spec->kind != SPRAT_TENSOR || spec->dtype == SPRAT_STRING) {
      fail("\"{}\" is not a tensor of numbers, and DLR's interface has nothing else", spec->name);
    }
    Port& port = ports.emplace_back(Port{spec->name, spec->dtype, std::nullopt});
    if (spec->rank >= 0) port.shape.emplace(spec->shape, spec->shape + spec->rank);
  }
  return ports;
}

// Empty if there is no such field.
std::string_view header_of(const Model& model, std::string_view key) {
  const sprat_model_info& info = model.info();
  for (size_t i = 0; i < info.header_count; ++i) {
    if (info.header_keys[i] == key) return info.header_values[i];
  }
  return {};
}

bool may_be_equal(const Shape& a, const Shape& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](int64_t x, int64_t y) { return x < 0 || y < 0 || x == y; });
}

// Columns that are left out are missing values.
Array padded(const Array& rows, int64_t features) {
  Array wide = Memory().allocate(SPRAT_FLOAT32, {rows.shape[0], features});
  for (int64_t row = 0; row < rows.shape[0]; ++row) {
    float* start = static_cast<float*>(wide.data) + row * features;
    std::fill(
        std::copy_n(static_cast<float*>(rows.data) + row * rows.shape[1], rows.shape[1], start),
        start + features, std::numeric_limits<float>::quiet_NaN());
  }
  return wide;
}

}  // namespace

Stage::Stage(const Source& source, const std::string& device)
    : model_(source, {.device = device}),
      kind_(kind_of(model_)),
      inputs_(ports_of(model_.inputs())),
      outputs_(ports_of(model_.outputs())) {
  const std::string_view format = model_.info().format;
  has_metadata_ = model_.info().metadata_count > 0 ||
                  (format != "tvm" && format != "treelite" && format != "hexagon");
  if (is_forest()) dress_as_forest();
  for (size_t i = 0; i < model_.info().weight_count; ++i) {
    auto& [name, array] = weights_.emplace_back();
    const sprat_value* value = nullptr;
    detail::check(sprat_model_get_weight(model_.get(), i, &name, &value));
    size_t rank = 0;
    const int64_t* sizes = nullptr;
    detail::check(sprat_tensor_get(value, &array.dtype, &rank, &sizes, &array.data));
    array.shape.assign(sizes, sizes + rank);
  }
}

Stage::Kind Stage::kind_of(const Model& model) {
  const std::string_view format = model.info().format;
  if (format == "hexagon") return Kind::kHexagon;
  if (format == "tvm")
    return header_of(model, "executor") == "graph" ? Kind::kTvmGraph : Kind::kOther;
  for (const char* forest : {"treelite", "xgboost", "lightgbm", "catboost", "sklearn"}) {
    if (format == forest) return Kind::kForest;
  }
  return Kind::kOther;
}

// Whatever it computes in, a forest takes float32 rows and gives a float32 row for each.
void Stage::dress_as_forest() {
  const int64_t features = inputs_.at(0).shape.value().at(1);
  const Shape& result = outputs_.at(0).shape.value();
  inputs_ = {{"data", SPRAT_FLOAT32, Shape{-1, features}}};
  outputs_ = {
      {outputs_[0].name, SPRAT_FLOAT32, Shape{-1, count_of({result.begin() + 1, result.end()})}}};
}

const char* Stage::backend() const {
  if (is_forest()) return "treelite";
  if (kind_ == Kind::kHexagon) return "hexagon";
  const auto are_fixed = [](const std::vector<Port>& ports) {
    return std::all_of(ports.begin(), ports.end(),
                       [](const Port& port) { return port.shape && count_of(*port.shape) >= 0; });
  };
  return are_fixed(inputs_) && are_fixed(outputs_) ? "tvm" : "relayvm";
}

void Stage::fit(size_t input, Array& given) const {
  const Port& port = inputs_[input];
  if (given.dtype != port.dtype) {
    fail("input \"{}\" is {}, but the model takes {}", port.name, sprat_dtype_name(given.dtype),
         sprat_dtype_name(port.dtype));
  }
  if (!port.shape || may_be_equal(given.shape, *port.shape)) return;
  if (is_forest() && given.shape.size() == 2 && given.shape[1] < (*port.shape)[1]) return;
  if (kind_ != Kind::kTvmGraph || count_of(given.shape) != count_of(*port.shape)) {
    fail("input \"{}\" has shape {}, but the model takes {}", port.name, to_string(given.shape),
         to_string(*port.shape));
  }
  given.shape = *port.shape;
}

std::vector<Array> Stage::run(std::span<const Array> inputs, int threads) const {
  Array wide;
  if (is_forest() && inputs[0].shape[1] < (*inputs_[0].shape)[1]) {
    wide = padded(inputs[0], (*inputs_[0].shape)[1]);
    inputs = {&wide, 1};
  }
  std::vector<Value> values;
  std::vector<sprat_input> entries;
  values.reserve(inputs.size());
  entries.reserve(inputs.size());
  for (const Array& input : inputs) {
    entries.push_back({nullptr, values.emplace_back(input.dtype, input.shape, input.data)});
  }
  std::vector<Array> results;
  for (Value& result : model_.run(entries, {.threads = threads})) {
    if (is_forest() && result.dtype() != SPRAT_FLOAT32) result = result.cast(SPRAT_FLOAT32);
    results.push_back(adopt(std::move(result)));
  }
  if (is_forest()) results[0].shape = {inputs[0].shape[0], (*outputs_[0].shape)[1]};
  return results;
}

void check_joint(const Stage& before, const Stage& after, size_t number) {
  if (before.outputs().size() != after.inputs().size()) {
    fail("model {} of the pipeline has {} outputs, but model {} takes {} inputs", number - 1,
         before.outputs().size(), number, after.inputs().size());
  }
  const auto text_of = [](const Port& port) {
    return fmt::format("{} {}", sprat_dtype_name(port.dtype),
                       port.shape ? to_string(*port.shape) : "of any shape");
  };
  for (size_t i = 0; i < after.inputs().size(); ++i) {
    const Port& given = before.outputs()[i];
    const Port& taken = after.inputs()[i];
    if ((given.dtype != SPRAT_UNDEFINED && given.dtype != taken.dtype) ||
        (given.shape && taken.shape && !may_be_equal(*given.shape, *taken.shape))) {
      fail("output {} of model {} of the pipeline is {}, but model {} takes {}", i, number - 1,
           text_of(given), number, text_of(taken));
    }
  }
}

}  // namespace sprat::dlr
