#include "seeded_inputs.h"

#include <algorithm>
#include <random>

#include "elements.h"

namespace sprat::cli {
namespace {

using Shape = std::vector<int64_t>;

void check_against_flag(const std::string& name, const Shape& shape, const ModelOptions& options) {
  const auto flag = options.shapes.find(name);
  if (flag == options.shapes.end()) return;
  const auto fits = [](const Range& range, int64_t size) {
    return range.min < 0 || range.min != range.max || range.min == size;
  };
  if (!std::equal(flag->second.begin(), flag->second.end(), shape.begin(), shape.end(), fits)) {
    fail(SPRAT_USAGE_ERROR, R"(input "{}" is given two different shapes)", name);
  }
}

int64_t size_of_symbol(const Model& model, const Arrays& given, std::string_view symbol) {
  for (const sprat_spec* input : model.inputs()) {
    const auto array = given.find(input->name);
    for (int64_t axis = 0; axis < input->rank; ++axis) {
      if (input->symbols[axis] == nullptr || input->symbols[axis] != symbol) continue;
      if (array != given.end() && axis < std::ssize(array->second.shape)) {
        return array->second.shape[axis];
      }
      if (input->ranges[axis].opt >= 0) return input->ranges[axis].opt;
    }
  }
  return 1;
}

Shape choose_shape(const Model& model, const Arrays& given, const sprat_spec& input) {
  if (input.rank < 0) {
    fail(SPRAT_USAGE_ERROR, R"(input "{}" declares no shape; give a file or --shape)", input.name);
  }
  Shape shape;
  for (int64_t axis = 0; axis < input.rank; ++axis) {
    const char* symbol = input.symbols[axis];
    const int64_t size = input.ranges[axis].opt;
    shape.push_back(size >= 0 ? size : symbol ? size_of_symbol(model, given, symbol) : 1);
  }
  return shape;
}

template <class T>
T sample(std::mt19937& random) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::uniform_real_distribution<T>(-2, 2)(random);
  } else if constexpr (std::is_same_v<T, Float16>) {
    return {static_cast<uint16_t>((random() & 0x8fff) | 0x3000)};  // Magnitudes from 1/8 to 2.
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return {static_cast<uint16_t>(std::bit_cast<uint32_t>(sample<float>(random)) >> 16)};
  } else if constexpr (!std::is_integral_v<T>) {
    return {static_cast<uint8_t>(random() & 3)};  // Finite, and within the narrowest type.
  } else if constexpr (sizeof(T) == 1 && !std::is_same_v<T, bool>) {
    return static_cast<T>(random());  // Pixels, or quantised numbers.
  } else {
    return 1;  // Valid as an index, a size and a divisor, and as a mask it hides no work.
  }
}

Array make_array(const sprat_spec& input, Shape shape, uint64_t limit, std::mt19937& random) {
  const std::optional<int64_t> size = byte_count(input.dtype, shape);
  if (!size || static_cast<uint64_t>(*size) > limit) {
    fail(SPRAT_LIMIT_ERROR, R"(input "{}", as {}, is larger than the memory limit of {} bytes)",
         input.name, type_text(input.dtype, shape), limit);
  }
  Bytes bytes(*size);
  // Zeros are empty strings.
  if (input.dtype == SPRAT_STRING) return {input.dtype, std::move(shape), std::move(bytes)};
  with_element_type(input.dtype, [&]<class T>(T) {
    std::generate_n(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T),
                    [&] { return sample<T>(random); });
  });
  return {input.dtype, std::move(shape), std::move(bytes)};
}

}  // namespace

Inputs read_or_make_inputs(const Source& source, const Model& model, const Arguments& arguments) {
  Arrays arrays = read_inputs(source, model, arguments);
  for (const auto& [name, array] : arrays) {
    check_against_flag(name, array.shape, arguments.model_options);
  }
  Arrays made;
  std::mt19937 random;
  for (const sprat_spec* input : model.inputs()) {
    if (arrays.contains(input->name) || input->kind == SPRAT_OPTIONAL || input->unused != 0)
      continue;
    if (input->kind != SPRAT_TENSOR) {
      fail(SPRAT_INPUT_ERROR, R"(input "{}" is not a tensor, so it needs a file)", input->name);
    }
    made[input->name] =
        make_array(*input, choose_shape(model, arrays, *input), model.info().memory_limit, random);
  }
  arrays.merge(made);
  return Inputs(std::move(arrays));
}

}  // namespace sprat::cli
