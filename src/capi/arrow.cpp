// Tables in the Arrow C Data Interface.
#include "capi/arrow.h"

#include <list>

#include "capi/tables.h"

namespace sprat::capi {
namespace {

using forest::Cells;
using Layout = Cells::Layout;

struct Format {
  std::string_view name;
  Layout layout;
  DType items;
};

// A view takes 16 bytes, as a Text does.
constexpr auto kFormats = std::to_array<Format>({
    {"f", Layout::kStrided, DType::kFloat32},
    {"g", Layout::kStrided, DType::kFloat64},
    {"e", Layout::kStrided, DType::kFloat16},
    {"l", Layout::kStrided, DType::kInt64},
    {"i", Layout::kStrided, DType::kInt32},
    {"s", Layout::kStrided, DType::kInt16},
    {"c", Layout::kStrided, DType::kInt8},
    {"L", Layout::kStrided, DType::kUint64},
    {"I", Layout::kStrided, DType::kUint32},
    {"S", Layout::kStrided, DType::kUint16},
    {"C", Layout::kStrided, DType::kUint8},
    {"b", Layout::kBits, DType::kUndefined},
    {"u", Layout::kOffsets, DType::kInt32},
    {"U", Layout::kOffsets, DType::kInt64},
    {"vu", Layout::kViews, DType::kString},
    {"n", Layout::kNulls, DType::kUndefined},
});

// Null for a type that a forest cannot read.
const Format* format_of(const ArrowSchema& schema) {
  const std::string_view name = &required(schema.format, "schema.format");
  const auto* found = std::find_if(kFormats.begin(), kFormats.end(),
                                   [&](const Format& format) { return format.name == name; });
  return found != kFormats.end() ? found : nullptr;
}

Cells cells_of(const Format& format, const ArrowArray& array, int64_t first, int64_t length) {
  if (format.layout == Layout::kNulls) return {Layout::kNulls, length};
  const int64_t buffers = format.layout == Layout::kOffsets ? 3 : 2;
  if (array.offset < 0 || array.length - first < length || array.n_buffers < buffers ||
      array.buffers == nullptr || (length > 0 && array.buffers[1] == nullptr)) {
    fail(Fault::kInput, "an Arrow array of type \"{}\" does not hold its {} rows", format.name,
         length);
  }
  const auto size = static_cast<int64_t>(size_of(format.items));
  first += array.offset;
  return {
      .layout = format.layout,
      .length = length,
      .items = {format.items, static_cast<const std::byte*>(array.buffers[1]) + first * size, size},
      .characters = buffers == 3 ? static_cast<const char*>(array.buffers[2]) : nullptr,
      .buffers = array.buffers + 2,
      .validity = array.null_count != 0 ? static_cast<const std::byte*>(array.buffers[0]) : nullptr,
      .first_bit = first};
}

std::shared_ptr<forest::Frame> frame_of(const ArrowSchema& schema) {
  if (std::string_view(&required(schema.format, "schema.format")) != "+s") {
    fail(Fault::kInput, "an Arrow table is a struct of columns, but this has the type \"{}\"",
         schema.format);
  }
  auto frame = std::make_shared<forest::Frame>();
  frame->columns.reserve(schema.n_children);
  for (const ArrowSchema* child : required(schema.children, schema.n_children, "schema.children")) {
    const ArrowSchema& type =
        required(child, "schema.children[]").dictionary ? *child->dictionary : *child;
    const bool is_readable = format_of(type) != nullptr && type.dictionary == nullptr;
    frame->columns.push_back(
        {child->name != nullptr ? child->name : "",
         is_readable ? "" : fmt::format("the Arrow type \"{}\"", type.format)});
  }
  return frame;
}

// A null count of -1 has not been worked out.
bool has_nulls(const ArrowArray& array) {
  if (array.null_count >= 0) return array.null_count > 0;
  if (array.n_buffers < 1 || array.buffers == nullptr || array.buffers[0] == nullptr) return false;
  const auto* validity = static_cast<const uint8_t*>(array.buffers[0]);
  for (int64_t bit = array.offset; bit - array.offset < array.length; ++bit) {
    if ((validity[bit / 8] >> bit % 8 & 1) == 0) return true;
  }
  return false;
}

void add_batch(const ArrowSchema& schema, const ArrowArray& batch, forest::Frame& frame) {
  if (batch.n_children != schema.n_children || batch.length < 0 || batch.offset < 0) {
    fail(Fault::kInput, "an Arrow batch does not fit its schema");
  }
  if (has_nulls(batch)) fail(Fault::kInput, "an Arrow batch has rows that are null as a whole");
  if (batch.length == 0) return;
  frame.starts.push_back(checked_add(frame.rows(), batch.length));
  size_t column = 0;
  for (const ArrowArray* child : required(batch.children, batch.n_children, "array.children")) {
    const ArrowSchema& type = *schema.children[column];
    forest::Chunk& chunk = frame.chunks.emplace_back();
    if (!frame.columns[column++].unreadable_type.empty()) continue;
    const Format* format = format_of(type);
    if (format != nullptr) {
      chunk.cells =
          cells_of(*format, required(child, "array.children[]"), batch.offset, batch.length);
    }
    if (type.dictionary == nullptr) continue;
    if (chunk.cells.layout != Layout::kStrided || !chunk.cells.items.holds_integers()) {
      fail(Fault::kInput, "an Arrow dictionary's indices have the type \"{}\"", type.format);
    }
    const ArrowArray& entries = required(child->dictionary, "array.children[].dictionary");
    chunk.dictionary = cells_of(*format_of(*type.dictionary), entries, 0, entries.length);
    chunk.has_codes = true;
  }
}

// One of the three structs, released when it goes.
template <class T>
struct Owned : T {
  Owned() : T{} {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

std::shared_ptr<forest::Frame> read_stream(ArrowArrayStream& stream) {
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* cause = stream.get_last_error(&stream);
    fail(Fault::kInput, "the Arrow stream failed: {}",
         cause != nullptr ? cause : std::strerror(status));
  };
  Owned<ArrowSchema> schema;
  check(stream.get_schema(&stream, &schema));
  std::shared_ptr<forest::Frame> frame = frame_of(schema);
  const auto batches = std::make_shared<std::list<Owned<ArrowArray>>>();
  frame->owner = batches;
  for (;;) {
    check(stream.get_next(&stream, &batches->emplace_back()));
    if (batches->back().release == nullptr) return frame;
    add_batch(schema, batches->back(), *frame);
  }
}

}  // namespace
}  // namespace sprat::capi

namespace capi = sprat::capi;

sprat_status sprat_table_wrap(const ArrowSchema* schema, const ArrowArray* batch,
                              sprat_value** value) {
  return capi::guarded([&] {
    capi::required(value, "value");
    if (capi::required(schema, "schema").release == nullptr ||
        capi::required(batch, "batch").release == nullptr) {
      sprat::fail(sprat::Fault::kUsage, "the Arrow table has been released");
    }
    std::shared_ptr<sprat::forest::Frame> frame = capi::frame_of(*schema);
    capi::add_batch(*schema, *batch, *frame);
    *value = capi::handle_of_table(std::move(frame));
  });
}

sprat_status sprat_table_read_stream(ArrowArrayStream* stream, sprat_value** value) {
  return capi::guarded([&] {
    if (capi::required(stream, "stream").release == nullptr) {
      sprat::fail(sprat::Fault::kUsage, "the Arrow stream has been released");
    }
    capi::Owned<ArrowArrayStream> owned;
    std::swap<ArrowArrayStream>(owned, *stream);
    capi::required(value, "value");
    *value = capi::handle_of_table(capi::read_stream(owned));
  });
}
