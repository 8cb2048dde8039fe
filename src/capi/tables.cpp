// Tables and sparse matrices that are made of tensors.
#include "capi/tables.h"

namespace sprat::capi {
namespace {

forest::Cells cells_of(const sprat_value& value, std::string_view role) {
  const TensorView& view = value.view;
  if (view.kind != ValueKind::kTensor || view.shape.size() != 1 || !view.device.empty()) {
    fail(Fault::kInput, "{} must be a vector in the host's memory", role);
  }
  const auto size = static_cast<int64_t>(size_of(view.dtype));
  return {.length = view.shape[0],
          .items = {view.dtype, static_cast<const std::byte*>(view.data),
                    view.byte_strides.empty() ? size : view.byte_strides[0]}};
}

forest::Cells integers_of(const sprat_value& value, std::string_view role) {
  const forest::Cells cells = cells_of(value, role);
  if (!cells.items.holds_integers()) {
    fail(Fault::kInput, "{} must be integers, not {}", role, name_of(cells.items.dtype));
  }
  return cells;
}

void add_column(const sprat_column& column, int64_t rows, forest::Frame& frame) {
  frame.columns.push_back({column.name != nullptr ? column.name : ""});
  forest::Chunk& chunk = frame.chunks.emplace_back();
  std::string& unreadable = frame.columns.back().unreadable_type;
  if (column.values == nullptr) {
    unreadable = "a type";
    return;
  }
  if (column.dictionary != nullptr) {
    chunk = {integers_of(*column.values, "the places in a dictionary"),
             cells_of(*column.dictionary, "a column's dictionary"), column.has_codes != 0};
  } else {
    chunk.cells = cells_of(*column.values, "a column");
  }
  if (chunk.cells.length != rows) {
    fail(Fault::kInput, "column {} has {} rows, but the table has {}", frame.columns.size() - 1,
         chunk.cells.length, rows);
  }
  const forest::Cells& content = chunk.dictionary.value_or(chunk.cells);
  if (!content.holds_text() && !content.items.holds_numbers()) {
    unreadable = fmt::format("the type {}", name_of(content.items.dtype));
  }
}

}  // namespace

sprat_value* handle_of_table(std::shared_ptr<const forest::Frame> frame) {
  TensorView view{.shape = {frame->rows(), std::ssize(frame->columns)}, .kind = ValueKind::kTable};
  view.frame = std::move(frame);
  return new sprat_value{std::move(view)};
}

}  // namespace sprat::capi

namespace capi = sprat::capi;

sprat_status sprat_table_compose(int64_t rows, const sprat_column* columns, size_t count,
                                 sprat_value** value) {
  return capi::guarded([&] {
    capi::required(value, "value");
    if (rows < 0) sprat::fail(sprat::Fault::kInput, "a table cannot have {} rows", rows);
    auto frame = std::make_shared<sprat::forest::Frame>();
    frame->starts.push_back(rows);
    frame->columns.reserve(count);
    frame->chunks.reserve(count);
    for (const sprat_column& column : capi::required(columns, count, "columns")) {
      frame->has_names = columns[0].name != nullptr;
      if (frame->has_names != (column.name != nullptr)) {
        sprat::fail(sprat::Fault::kUsage, "either all of a table's columns have names, or none");
      }
      capi::add_column(column, rows, *frame);
    }
    *value = capi::handle_of_table(std::move(frame));
  });
}

sprat_status sprat_sparse_compose(int64_t columns, const sprat_value* row_starts,
                                  const sprat_value* entry_columns, const sprat_value* entries,
                                  sprat_value** value) {
  return capi::guarded([&] {
    capi::required(value, "value");
    const auto starts =
        capi::integers_of(capi::required(row_starts, "row_starts"), "the rows' starts");
    const auto places =
        capi::integers_of(capi::required(entry_columns, "entry_columns"), "the entries' columns");
    const auto numbers = capi::cells_of(capi::required(entries, "entries"), "the entries");
    if (columns < 0 || starts.length == 0 || places.length != numbers.length ||
        !numbers.items.holds_numbers()) {
      sprat::fail(sprat::Fault::kInput,
                  "a sparse matrix needs one more start than it has rows, and a column and a real "
                  "number for each entry");
    }
    sprat::TensorView view{.shape = {starts.length - 1, columns}, .kind = sprat::ValueKind::kTable};
    view.sparse = std::make_shared<sprat::forest::Sparse>(sprat::forest::Sparse{
        view.shape[0], columns, numbers.length, starts.items, places.items, numbers.items});
    *value = new sprat_value{std::move(view)};
  });
}
