// Pack and Unpack: small codes as a stream of bits along one axis.
#include <bit>

#include "ops/result_types.h"
#include "ops/rules.h"

namespace sprat::ops {
namespace {

using WordTypes = Types<uint8_t, uint32_t>;

// Each group of codes is one number, whose digits they are, in a field of `width` bits.
struct Grouping {
  int64_t radix;
  int64_t size = 1;
  int64_t width;

  explicit Grouping(const Attributes& attributes) {
    if (attributes.has("bits")) {
      const auto bits = attributes.get<int64_t>("bits");
      if (bits < 1 || bits > 8) fail(Fault::kModel, "bits is {}, but must be from 1 to 8", bits);
      if (attributes.has("radix") || attributes.has("group_size"))
        fail(Fault::kModel, "bits excludes radix and group_size");
      radix = int64_t{1} << bits;
    } else {
      radix = attributes.get<int64_t>("radix");
      size = attributes.get<int64_t>("group_size");
    }
    int64_t power = 1;
    bool fits = radix >= 2 && radix <= 256 && size >= 1;
    for (int64_t i = 0; fits && i < size; ++i) fits = !__builtin_mul_overflow(power, radix, &power);
    if (!fits) fail(Fault::kModel, "there can be no groups of {} codes in radix {}", size, radix);
    width = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(power - 1)));
  }

  Dim words(const Dim& codes, DType word) const {
    return ceil_div(ceil_div(codes, size) * width, static_cast<int64_t>(8 * size_of(word)));
  }
};

DType word_type(const Node& node, size_t /*output*/, InputTypes /*inputs*/) {
  return named_type(node, "output_type", DType::kUint8);
}

void infer_pack(Node& node) {
  const Value& x = *node.input(0);
  expect_type<Types<uint8_t>>(x);
  const DType word = word_type(node, 0, {});
  if (!WordTypes::contains(word)) fail(Fault::kModel, "words cannot be {}", name_of(word));
  Dims shape = x.shape;
  Dim& length = shape[settle_axis(node, -1)];
  length = Grouping(node.attributes).words(length, word);
  node.output()->set_type(word, std::move(shape));
}

void infer_unpack(Node& node) {
  const Value& x = *node.input(0);
  expect_type<WordTypes>(x);
  expect_one_element(node.input(1));
  const Dim count = node.input(1)->known_integers()[0];
  Dims shape = x.shape;
  Dim& length = shape[settle_axis(node, -1)];
  if (count < 0 || Grouping(node.attributes).words(count, x.dtype) != length) {
    fail(Fault::kInput, "{} words do not hold {} codes", length.example(), count.example());
  }
  length = count;
  node.output()->set_type(DType::kUint8, std::move(shape));
}

// Where the codes and the bits are, for each row along the axis.
struct Rows {
  Grouping grouping;
  int64_t count;
  int64_t stride;
  int64_t codes;
  int64_t words;
  int64_t word_bytes;

  Rows(const Attributes& attributes, const Shape& code_shape, const Shape& word_shape, DType word)
      : grouping(attributes), word_bytes(static_cast<int64_t>(size_of(word))) {
    const auto axis = attributes.get<int64_t>("axis");
    stride = dense_strides(code_shape)[axis];
    codes = code_shape[axis];
    words = word_shape[axis];
    count = element_count(code_shape) / codes;
  }

  int64_t code_at(int64_t row, int64_t index) const {
    return (row / stride * codes + index) * stride + row % stride;
  }

  int64_t byte_at(int64_t row, int64_t bit) const {
    return ((row / stride * words + bit / 8 / word_bytes) * stride + row % stride) * word_bytes +
           bit / 8 % word_bytes;
  }

  // Calls body(row, first code, codes, first bit) for each group.
  template <class Body>
  void for_each_group(const Body& body) const {
    for (int64_t row = 0; row < count; ++row) {
      for (int64_t first = 0, bit = 0; first < codes;
           first += grouping.size, bit += grouping.width) {
        body(row, first, std::min(grouping.size, codes - first), bit);
      }
    }
  }
};

Step bind_pack(const Site& site) {
  const Rows rows(site.attributes(), site.input_shape(0), site.output_shape(), site.output_dtype());
  return {[rows](const Frame& frame) {
    auto* bytes = frame.output<uint8_t>();
    std::fill_n(bytes, rows.count * rows.words * rows.word_bytes, 0);
    rows.for_each_group([&](int64_t row, int64_t first, int64_t count, int64_t bit) {
      uint64_t number = 0;
      for (int64_t i = count; i-- > 0;)
        number =
            number * rows.grouping.radix + frame.input<uint8_t>(0)[rows.code_at(row, first + i)];
      for (int64_t i = 0; i < rows.grouping.width; ++i)
        bytes[rows.byte_at(row, bit + i)] |= (number >> i & 1) << (bit + i) % 8;
    });
  }};
}

Step bind_unpack(const Site& site) {
  const Rows rows(site.attributes(), site.output_shape(), site.input_shape(0), site.input_dtype(0));
  return {[rows](const Frame& frame) {
    rows.for_each_group([&](int64_t row, int64_t first, int64_t count, int64_t bit) {
      uint64_t number = 0;
      for (int64_t i = 0; i < rows.grouping.width; ++i) {
        number |= static_cast<uint64_t>(
                      frame.input<uint8_t>(0)[rows.byte_at(row, bit + i)] >> (bit + i) % 8 & 1)
                  << i;
      }
      for (int64_t i = 0; i < count; ++i, number /= rows.grouping.radix) {
        frame.output<uint8_t>()[rows.code_at(row, first + i)] = number % rows.grouping.radix;
      }
    });
  }};
}

constexpr std::array kOperators{
    Operator{.name = "Pack",
             .attributes = "axis bits group_size output_type radix",
             .infer = infer_pack,
             .bind = bind_pack,
             .result_type = word_type},
    Operator{.name = "Unpack",
             .inputs = {2, 2},
             .attributes = "axis bits group_size radix",
             .infer = infer_unpack,
             .bind = bind_unpack,
             .result_type = type_is<DType::kUint8>},
};

}  // namespace

std::span<const Operator> packing_operators() { return kOperators; }

}  // namespace sprat::ops
