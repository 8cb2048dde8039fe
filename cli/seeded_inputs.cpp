#include "seeded_inputs.h"

#include <algorithm>
#include <charconv>
#include <random>

#include "elements.h"
#include "files.h"

namespace sprat::cli {
namespace {

using Shape = std::vector<int64_t>;
using Shapes = std::map<std::string, Shape, std::less<>>;

Shape parse_sizes(std::string_view text) {
  Shape shape;
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    int64_t& size = shape.emplace_back();
    const auto parsed = std::from_chars(text.data() + start, text.data() + end, size);
    if (parsed.ec != std::errc() || parsed.ptr != text.data() + end || size < 0) {
      fail(SPRAT_USAGE_ERROR, R"(--shape takes sizes such as 1,3,224,224, not "{}")", text);
    }
    start = end + 1;
  }
  return shape;
}

Shapes given_shapes(const Model& model, const Arrays& arrays, std::span<const std::string> flags) {
  Shapes shapes;
  for (const auto& [name, array] : arrays) shapes[name] = array.shape;
  for (const std::string& flag : flags) {
    const size_t equals = flag.rfind('=');
    const std::string name = flag.substr(0, equals);
    if (equals == std::string::npos || find_spec(model.inputs(), name) == nullptr) {
      fail(SPRAT_USAGE_ERROR, R"(--shape "{}" must start with NAME=, one of {})", flag,
           names_text(model.inputs()));
    }
    const Shape shape = parse_sizes(std::string_view(flag).substr(equals + 1));
    if (shapes.try_emplace(name, shape).first->second != shape) {
      fail(SPRAT_USAGE_ERROR, R"(input "{}" is given two different shapes)", name);
    }
  }
  return shapes;
}

int64_t size_of_symbol(const Model& model, const Shapes& given, std::string_view symbol) {
  for (const auto& [name, shape] : given) {
    const sprat_spec& input = *find_spec(model.inputs(), name);
    for (int64_t axis = 0; axis < std::min(input.rank, std::ssize(shape)); ++axis) {
      if (input.symbols[axis] != nullptr && input.symbols[axis] == symbol) return shape[axis];
    }
  }
  return 1;
}

Shape choose_shape(const Model& model, const Shapes& given, const sprat_spec& input) {
  if (const auto found = given.find(input.name); found != given.end()) return found->second;
  if (input.rank < 0) {
    fail(SPRAT_USAGE_ERROR, R"(input "{}" declares no shape; give a file or --shape)", input.name);
  }
  Shape shape(input.shape, input.shape + input.rank);
  for (int64_t axis = 0; axis < input.rank; ++axis) {
    if (shape[axis] >= 0) continue;
    shape[axis] = input.symbols[axis] ? size_of_symbol(model, given, input.symbols[axis]) : 1;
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

Inputs read_or_make_inputs(const Model& model, const Arguments& arguments) {
  Arrays arrays = read_inputs(model, arguments.files);
  const Shapes given = given_shapes(model, arrays, arguments.shapes);
  std::mt19937 random;
  for (const sprat_spec* input : model.inputs()) {
    if (arrays.contains(input->name) || input->kind == SPRAT_OPTIONAL) continue;
    if (input->kind != SPRAT_TENSOR) {
      fail(SPRAT_INPUT_ERROR, R"(input "{}" is not a tensor, and the command takes only those)",
           input->name);
    }
    arrays[input->name] =
        make_array(*input, choose_shape(model, given, *input), model.info().memory_limit, random);
  }
  return Inputs(std::move(arrays));
}

}  // namespace sprat::cli
