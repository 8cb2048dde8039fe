#include "values.h"

#include <vector>

#include "tables.h"

namespace sprat::python {
namespace {

View compose(sprat_kind kind, const std::vector<View>& views) {
  std::vector<const sprat_value*> items;
  nb::list owners;
  for (const View& item : views) {
    items.push_back(item.value);
    owners.append(item.owner);
  }
  return {Value::compose(kind, items), std::move(owners)};
}

View view_tensor(sprat_dtype declared, nb::handle object, std::string_view input) {
  if (declared == SPRAT_STRING) return view_strings(object, input);
  View given = view(object, input);
  const bool takes_long_integers = declared == SPRAT_INT64 || declared == SPRAT_UINT64;
  if (!takes_long_integers || !is_list(object) || given.value.dtype() != SPRAT_FLOAT64) {
    return given;
  }
  static constinit Imported to_exact_array("sprat._lists", "to_array");
  return view(to_exact_array.get()(object), input);
}

// A classifier gives a map for each row, so the usual types do without an array on the way.
std::vector<nb::object> to_objects(Value vector) {
  std::vector<nb::object> objects;
  objects.reserve(vector.size());
  if (vector.dtype() == SPRAT_FLOAT32) {
    for (const float number : vector.elements<float>()) objects.push_back(nb::float_(number));
  } else if (vector.dtype() == SPRAT_INT64) {
    for (const int64_t number : vector.elements<int64_t>()) objects.push_back(nb::int_(number));
  } else {
    const nb::object list = to_array(std::move(vector)).attr("ravel")().attr("tolist")();
    for (const nb::handle object : list) objects.push_back(nb::borrow(object));
  }
  return objects;
}

nb::dict zipped(const std::vector<nb::object>& keys, const nb::object* values) {
  nb::dict result;
  for (const nb::object& key : keys) result[key] = *values++;
  return result;
}

nb::dict to_dict(const Value& map) {
  std::vector<Value> items = map.items();
  return zipped(to_objects(std::move(items[0])), to_objects(std::move(items[1])).data());
}

nb::list to_dicts(Value shared_keys, Value rows) {
  const std::vector<nb::object> keys = to_objects(std::move(shared_keys));
  const std::vector<nb::object> values = to_objects(std::move(rows));
  nb::list dicts;
  for (size_t i = 0; i < values.size(); i += keys.size()) dicts.append(zipped(keys, &values[i]));
  return dicts;
}

}  // namespace

nb::handle Imported::get() {
  if (object_ == nullptr) {
    object_ = nb::object(nb::module_::import_(module_).attr(name_)).release().ptr();
  }
  return object_;
}

bool is_list(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

bool is_mapping(nb::handle object) {
  static constinit Imported mapping("collections.abc", "Mapping");
  return nb::isinstance(object, mapping.get());
}

View view_as(const sprat_spec* spec, nb::handle object, std::string_view input) {
  // The run reports an input that the model lacks, whatever it holds.
  if (spec == nullptr || spec->unused != 0) return compose(SPRAT_OPTIONAL, {});
  if (spec->takes_tables != 0) return view_rows(object, input);
  if (spec->kind == SPRAT_TENSOR) return view_tensor(spec->dtype, object, input);
  std::vector<View> items;
  if (spec->kind == SPRAT_OPTIONAL) {
    if (!object.is_none()) items.push_back(view_as(spec->element, object, input));
  } else if (spec->kind == SPRAT_SEQUENCE && is_list(object)) {
    for (const nb::handle item : object) items.push_back(view_as(spec->element, item, input));
  } else if (spec->kind == SPRAT_MAP && is_mapping(object)) {
    items.push_back(view_tensor(spec->dtype, nb::list(object.attr("keys")()), input));
    items.push_back(view_tensor(spec->element->dtype, nb::list(object.attr("values")()), input));
  } else {
    fail(SPRAT_INPUT_ERROR, R"(input "{}" is of type {}, but the model takes a {})", input,
         nb::inst_name(object).c_str(), spec->kind == SPRAT_MAP ? "dict" : "list");
  }
  return compose(spec->kind, items);
}

nb::object to_object(Value result) {
  const sprat_kind kind = result.kind();
  if (kind == SPRAT_TENSOR) return to_array(std::move(result));
  if (kind == SPRAT_MAP) return to_dict(result);
  if (auto maps = result.maps()) return to_dicts(std::move(maps->first), std::move(maps->second));
  nb::list items;
  for (Value& item : result.items()) items.append(to_object(std::move(item)));
  if (kind == SPRAT_SEQUENCE) return items;
  return nb::len(items) == 0 ? nb::none() : nb::object(items[0]);
}

}  // namespace sprat::python
