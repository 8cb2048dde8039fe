#include "npy.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "text.h"

namespace sprat::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;

constexpr auto kTypeCodes = std::to_array<std::pair<std::string_view, sprat_dtype>>({
    {"b1", SPRAT_BOOL},
    {"i1", SPRAT_INT8},
    {"i2", SPRAT_INT16},
    {"i4", SPRAT_INT32},
    {"i8", SPRAT_INT64},
    {"u1", SPRAT_UINT8},
    {"u2", SPRAT_UINT16},
    {"u4", SPRAT_UINT32},
    {"u8", SPRAT_UINT64},
    {"f2", SPRAT_FLOAT16},
    {"f4", SPRAT_FLOAT32},
    {"f8", SPRAT_FLOAT64},
    {"c8", SPRAT_COMPLEX64},
    {"c16", SPRAT_COMPLEX128},
});

[[noreturn]] void bad_field(std::string_view key) {
  fail(SPRAT_INPUT_ERROR, "its .npy header has no valid '{}'", key);
}

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// The header is a Python dict. Returns its text from the start of the key's value.
std::string_view field(std::string_view header, std::string_view key) {
  const size_t position = header.find(key);
  const size_t colon = header.find(':', position);
  if (colon == std::string_view::npos) bad_field(key);
  return skip(header.substr(colon + 1), " ");
}

std::string_view parse_descr(std::string_view text) {
  if (text.starts_with('[')) fail(SPRAT_INPUT_ERROR, "it holds records, not numbers");
  const size_t end = text.find_first_of("'\"", 1);
  if (end == std::string_view::npos) bad_field("descr");
  return text.substr(1, end - 1);
}

sprat_dtype parse_dtype(std::string_view descr) {
  for (const auto& [code, dtype] : kTypeCodes) {
    if (skip(descr, "<>|=") == code) return dtype;
  }
  fail(SPRAT_INPUT_ERROR, "its elements have NumPy type '{}', which Sprat cannot read", descr);
}

bool parse_order(std::string_view text) {
  if (!text.starts_with("True") && !text.starts_with("False")) bad_field("fortran_order");
  return text.starts_with("True");
}

std::vector<int64_t> parse_shape(std::string_view text) {
  if (!text.starts_with('(')) bad_field("shape");
  std::vector<int64_t> shape;
  for (text = skip(text.substr(1), " "); !text.starts_with(')');) {
    int64_t size = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
    if (error != std::errc() || size < 0) bad_field("shape");
    shape.push_back(size);
    text = skip(text.substr(end - text.data()), "L, ");  // Python 2 wrote (2L, 3L).
  }
  return shape;
}

void swap_bytes(Array& array) {
  const bool complex = array.dtype == SPRAT_COMPLEX64 || array.dtype == SPRAT_COMPLEX128;
  const auto width = static_cast<ptrdiff_t>(sprat_dtype_size(array.dtype)) / (complex ? 2 : 1);
  for (auto number = array.bytes.begin(); number != array.bytes.end(); number += width) {
    std::reverse(number, number + width);
  }
}

}  // namespace

bool is_npy(const Bytes& file) {
  return std::string_view(file.data(), file.size()).starts_with(kMagic);
}

Array read_npy(Bytes file) {
  size_t offset = kMagic.size();
  const auto take = [&](size_t size) {
    if (size > file.size() - offset) fail(SPRAT_INPUT_ERROR, "it is truncated in its header");
    return std::string_view(file.data() + std::exchange(offset, offset + size), size);
  };

  const int version = static_cast<unsigned char>(take(2)[0]);
  if (version < 1 || version > 3) fail(SPRAT_INPUT_ERROR, ".npy version {} is unknown", version);
  uint32_t header_size = 0;
  take(version == 1 ? 2 : 4).copy(reinterpret_cast<char*>(&header_size), sizeof header_size);
  const std::string_view header = take(header_size);

  const std::string_view descr = parse_descr(field(header, "descr"));
  const bool big_endian = descr.starts_with('>');
  Array array{.dtype = parse_dtype(descr),
              .shape = parse_shape(field(header, "shape")),
              .column_major = parse_order(field(header, "fortran_order"))};

  const std::optional<int64_t> needed = byte_count(array.dtype, array.shape);
  if (!needed) bad_field("shape");
  file.erase(file.begin(), file.begin() + static_cast<ptrdiff_t>(offset));
  if (*needed != std::ssize(file)) {
    fail(SPRAT_INPUT_ERROR, "it {}: {} takes {} bytes, and {} follow the header",
         *needed > std::ssize(file) ? "is truncated" : "holds more than one array",
         type_text(array.dtype, array.shape), *needed, file.size());
  }
  array.bytes = std::move(file);
  if (big_endian) swap_bytes(array);
  return array;
}

std::string to_npy(const Value& value) {
  const auto* type = std::find_if(kTypeCodes.begin(), kTypeCodes.end(),
                                  [&](const auto& entry) { return entry.second == value.dtype(); });
  if (type == kTypeCodes.end()) {
    fail(SPRAT_MODEL_ERROR, ".npy has no {} type; write .json", sprat_dtype_name(value.dtype()));
  }
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", type->first,
                  fmt::join(value.shape(), ", "), value.shape().size() == 1 ? "," : "");
  const size_t unpadded = kMagic.size() + 4 + header.size() + 1;
  header.append(kHeaderAlignment - unpadded % kHeaderAlignment, ' ').push_back('\n');

  std::string file(kMagic);
  file += {1, 0, static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  file += header;
  file.append(static_cast<const char*>(value.data()),
              value.size() * sprat_dtype_size(value.dtype()));
  return file;
}

}  // namespace sprat::cli
