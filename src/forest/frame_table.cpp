#include <algorithm>

#include "forest/columns.h"
#include "forest/encoder.h"
#include "forest/forest.h"
#include "forest/tables.h"

namespace sprat::forest {
namespace {

// One feature's column, and how its cells are read.
struct Source {
  size_t column;
  Encoder encoder;

  // For each batch with a dictionary, each entry's number. NaN where that takes a closer look.
  std::vector<std::vector<double>> translations = {};
};

std::string column_label(const Frame& frame, size_t column) {
  return frame.has_names ? fmt::format("column \"{}\"", frame.columns[column].name)
                         : fmt::format("column {}", column);
}

bool is_categorical(const Chunk& chunk) { return chunk.dictionary || chunk.cells.holds_text(); }

// LightGBM's own rule: the lists go to the table's columns of categories, in order.
void place_categories(const Frame& frame, const Schema& schema, std::vector<Source>& sources) {
  const auto columns_where = [&](auto is_taker) {
    std::vector<Source*> all;
    for (Source& source : sources) {
      if (is_taker(frame.chunks[source.column])) all.push_back(&source);
    }
    return all;
  };
  std::vector<Source*> takers = columns_where([](const Chunk& chunk) { return chunk.has_codes; });
  if (takers.size() != schema.category_lists.size()) {
    if (schema.has_placed_lists) return;
    takers = columns_where(is_categorical);
  }
  if (takers.size() != schema.category_lists.size()) {
    fail(Fault::kInput,
         "the model was trained on {} columns of categories and does not say which, so the table "
         "must have as many, but it has {}",
         schema.category_lists.size(), takers.size());
  }
  for (Source& source : sources) source.encoder = Encoder();
  for (size_t i = 0; i < takers.size(); ++i) {
    takers[i]->encoder.encoding = Encoding::kCode;
    takers[i]->encoder.categories = schema.category_lists[i].get();
    takers[i]->encoder.looks_numbers_up = true;
  }
}

void check(const Frame& frame, const Source& source) {
  const Chunk& chunk = frame.chunks[source.column];
  const Encoder& encoder = source.encoder;
  if (encoder.looks_numbers_up && !encoder.categories->has_numbers() && !is_categorical(chunk) &&
      chunk.cells.layout != Cells::Layout::kNulls) {
    // A column with nothing in it has no type to speak of.
    for (int64_t row = 0; row < chunk.cells.length; ++row) {
      double number = 0;
      chunk.cells.read(row, 1, &number);
      if (std::isnan(number)) continue;
      fail(Fault::kInput, "{} holds numbers, but the model's categories for it are names",
           column_label(frame, source.column));
    }
  }
}

// Where the model has no names, or has mangled these very ones, a category's place is its code.
bool takes_codes(const Encoder& encoder, const Cells& dictionary) {
  if (encoder.categories == nullptr) return encoder.takes_frame_codes;
  if (!encoder.categories->has_miscut_names() || !dictionary.holds_text()) return false;
  std::vector<std::string_view> names;
  for (int64_t i = 0; i < dictionary.length; ++i) {
    names.push_back(dictionary.is_null(i) ? "" : dictionary.text(i));
  }
  return encoder.categories->are_miscut_as(names);
}

bool are_alike(const Cells& a, const Cells& b, int64_t index) {
  if (a.is_null(index) || b.is_null(index)) return a.is_null(index) == b.is_null(index);
  if (a.holds_text()) return a.text(index) == b.text(index);
  std::array<double, 2> numbers{};
  a.read(index, 1, numbers.data());
  b.read(index, 1, &numbers[1]);
  return numbers[0] == numbers[1];
}

// Without names a category is known by its place alone, so a batch may only add to the list.
void check_codes(const Frame& frame, const Source& source) {
  const Chunk& first = frame.chunks[source.column];
  if (!first.dictionary || !first.has_codes || source.encoder.categories != nullptr ||
      !source.encoder.takes_frame_codes) {
    return;
  }
  const Cells* longest = &*first.dictionary;
  for (size_t at = source.column; at < frame.chunks.size(); at += frame.columns.size()) {
    const std::optional<Cells>& list = frame.chunks[at].dictionary;
    if (!list || &*list == longest) continue;
    for (int64_t i = 0; i < std::min(list->length, longest->length); ++i) {
      if (are_alike(*list, *longest, i)) continue;
      fail(Fault::kInput,
           "{} has a list of categories for each batch, and the model has no names to match them "
           "by; give their codes as integers",
           column_label(frame, source.column));
    }
    if (list->length > longest->length) longest = &*list;
  }
}

void translate(const Frame& frame, Source& source) {
  for (size_t at = source.column; at < frame.chunks.size(); at += frame.columns.size()) {
    const Chunk& chunk = frame.chunks[at];
    if (!chunk.dictionary) return;
    const bool is_code = chunk.has_codes && takes_codes(source.encoder, *chunk.dictionary);
    std::vector<double>& numbers = source.translations.emplace_back();
    if (!is_code && chunk.dictionary->length > chunk.cells.length) continue;
    for (int64_t i = 0; i < chunk.dictionary->length; ++i) {
      numbers.push_back(is_code ? static_cast<double>(i)
                                : source.encoder.encode(*chunk.dictionary, i).value_or(kNan));
    }
  }
}

class FrameTable final : public TableOf<FrameTable> {
 public:
  FrameTable(std::shared_ptr<const Frame> frame, std::vector<Source> sources, bool has_doubles)
      : TableOf(frame->rows(), has_doubles),
        frame_(std::move(frame)),
        sources_(std::move(sources)) {}

  template <class T>
  void fill(const Selection& selection, int64_t first, const Block<T>& block) const {
    const std::vector<int64_t>& starts = frame_->starts;
    size_t batch = std::upper_bound(starts.begin(), starts.end(), first) - starts.begin() - 1;
    for (int64_t done = 0; done < block.rows; ++batch) {
      const int64_t count = std::min(block.rows - done, starts[batch + 1] - first - done);
      for (int64_t channel = 0; channel < selection.size(); ++channel) {
        read_cells(sources_[selection.features()[channel]], batch, first + done - starts[batch],
                   std::span(block.channel(channel) + done, count));
      }
      done += count;
    }
  }

 private:
  template <class T>
  void read_cells(const Source& source, size_t batch, int64_t first, std::span<T> values) const {
    const Chunk& chunk = frame_->chunks[batch * frame_->columns.size() + source.column];
    if (!is_categorical(chunk) && source.encoder.keeps_numbers()) {
      return chunk.cells.read(first, std::ssize(values), values.data());
    }
    int64_t row = first;
    for (T& value : values) value = static_cast<T>(read_cell(source, batch, chunk, row++));
  }

  double read_cell(const Source& source, size_t batch, const Chunk& chunk, int64_t row) const {
    static constexpr Cells kNull{.layout = Cells::Layout::kNulls};
    const Cells* cells = &chunk.cells;
    int64_t index = row;
    if (chunk.dictionary) {
      index = cells->is_null(row) ? -1 : cells->items.integer(row);
      const std::vector<double>& numbers = source.translations[batch];
      if (static_cast<size_t>(index) < numbers.size() && !std::isnan(numbers[index])) {
        return numbers[index];
      }
      if (index >= chunk.dictionary->length) {
        fail(Fault::kInput, "row {} of {} has category {}, but there are {}",
             frame_->starts[batch] + row, column_label(*frame_, source.column), index,
             chunk.dictionary->length);
      }
      cells = index < 0 ? &kNull : &*chunk.dictionary;
    }
    if (const std::optional<double> number = source.encoder.encode(*cells, index)) return *number;
    fail(Fault::kInput, "row {} of {} has {}, {}", frame_->starts[batch] + row,
         column_label(*frame_, source.column), shown(*cells, index), source.encoder.complaint());
  }

  static std::string shown(const Cells& cells, int64_t index) {
    if (cells.is_null(index)) return "no value";
    if (cells.holds_text()) return fmt::format("\"{:.80}\"", cells.text(index));
    double number = 0;
    cells.read(index, 1, &number);
    return fmt::format("{}", number);
  }

  std::shared_ptr<const Frame> frame_;
  std::vector<Source> sources_;
};

}  // namespace

std::shared_ptr<const Table> table_of(std::shared_ptr<const Frame> frame, const Schema& schema) {
  std::vector<Source> sources;
  sources.reserve(frame->columns.size());
  for (const size_t column : match_columns(*frame, schema)) {
    if (const std::string& type = frame->columns[column].unreadable_type; !type.empty()) {
      fail(Fault::kInput, "{} has {} that is neither numbers nor text",
           column_label(*frame, column), type);
    }
    sources.push_back({column, Encoder(schema, std::ssize(sources), !frame->has_names)});
  }
  bool has_doubles = false;
  if (frame->rows() > 0) {
    if (frame->has_names && !schema.category_lists.empty()) {
      place_categories(*frame, schema, sources);
    }
    for (Source& source : sources) {
      check(*frame, source);
      check_codes(*frame, source);
      translate(*frame, source);
      const Chunk& chunk = frame->chunks[source.column];
      has_doubles |= source.encoder.keeps_numbers() &&
                     (is_categorical(chunk) || chunk.cells.items.has_doubles());
    }
  }
  return std::make_shared<FrameTable>(std::move(frame), std::move(sources), has_doubles);
}

std::shared_ptr<const Table> table_of(DType dtype, const Shape& shape, const Shape& byte_strides,
                                      const void* data, const Schema& schema) {
  if (dtype != DType::kString && !Strided{dtype}.holds_numbers()) {
    fail(Fault::kInput, "the rows are {}, but must be real numbers or strings", name_of(dtype));
  }
  const auto size = static_cast<int64_t>(size_of(dtype));
  const int64_t feature_stride = byte_strides.empty() ? size : byte_strides[1];
  Strided column{dtype, static_cast<const std::byte*>(data),
                 byte_strides.empty() ? shape[1] * size : byte_strides[0]};
  // Without rows, the columns cost the caller nothing, and there may be billions.
  if (shape[0] == 0 || (dtype != DType::kString && !schema.encodes_arrays)) {
    return std::make_shared<Matrix>(column, feature_stride, shape[0], schema.rounds_integers);
  }
  auto frame = std::make_shared<Frame>();
  frame->has_names = false;
  frame->columns.resize(shape[1]);
  frame->starts.push_back(shape[0]);
  frame->chunks.reserve(shape[1]);
  for (int64_t i = 0; i < shape[1]; ++i, column.data += feature_stride) {
    frame->chunks.push_back({{.length = shape[0], .items = column}});
  }
  return table_of(std::move(frame), schema);
}

}  // namespace sprat::forest
