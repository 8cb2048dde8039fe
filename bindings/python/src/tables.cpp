// Hands the pieces that sprat._tables takes an object apart into to the C interface.
#include "tables.h"

#include <nanobind/stl/string_view.h>

#include <deque>

#include "values.h"

namespace sprat::python {
namespace {

template <class T>
T* content_of(nb::handle capsule, const char* name) {
  void* content = PyCapsule_GetPointer(capsule.ptr(), name);
  if (content == nullptr) throw nb::python_error();
  return static_cast<T*>(content);
}

class Parts {
 public:
  Parts(nb::handle whole, std::string_view input) : input_(input) { owners_.append(whole); }

  // Null for None. A list holds strings.
  const sprat_value* add(nb::handle part) {
    if (part.is_none()) return nullptr;
    views_.push_back(PyList_Check(part.ptr()) ? view_strings(part, input_) : view(part, input_));
    owners_.append(views_.back().owner);
    return views_.back().value;
  }

  View finish(Value table) { return {std::move(table), std::move(owners_)}; }

 private:
  std::string_view input_;
  std::deque<View> views_;
  nb::list owners_;
};

}  // namespace

View view_rows(nb::handle object, std::string_view input) {
  if (is_array_of_numbers(object)) return view(object, input);
  refuse_masked(object, input, /*depth=*/2);
  static constinit Imported take_apart("sprat._tables", "take_apart");
  const nb::object pieces = take_apart.get()(object);
  const auto kind = nb::cast<std::string_view>(pieces[0]);
  if (kind == "array") return view(pieces[1], input);

  Parts parts(pieces, input);
  if (kind == "stream") {
    return parts.finish(
        Value::table(content_of<ArrowArrayStream>(pieces[1], "arrow_array_stream")));
  }
  if (kind == "batch") {
    return parts.finish(Value::table(content_of<ArrowSchema>(pieces[1], "arrow_schema"),
                                     content_of<ArrowArray>(pieces[2], "arrow_array")));
  }
  const auto size = nb::cast<int64_t>(pieces[1]);
  if (kind == "sparse") {
    return parts.finish(
        Value::sparse(size, parts.add(pieces[2]), parts.add(pieces[3]), parts.add(pieces[4])));
  }
  std::vector<sprat_column> columns;
  for (const nb::handle entry : pieces[2]) {
    const auto column = nb::borrow<nb::tuple>(entry);
    columns.push_back({column[0].is_none() ? nullptr : name_to_c(column[0]), parts.add(column[1]),
                       parts.add(column[2]), nb::cast<bool>(column[3]) ? 1 : 0});
  }
  return parts.finish(Value::table(size, columns));
}

}  // namespace sprat::python
