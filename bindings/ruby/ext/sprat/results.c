/* Turns a run's results into Ruby's own objects. */
#include <string.h>

#include "native.h"

/* The type in which Ruby reads these elements with no loss. */
static sprat_dtype readable_dtype(sprat_dtype dtype) {
  switch (dtype) {
    case SPRAT_FLOAT32:
    case SPRAT_UINT64:
    case SPRAT_BOOL:
    case SPRAT_STRING:
    case SPRAT_COMPLEX64:
    case SPRAT_COMPLEX128: return dtype;
    default: return strstr(sprat_dtype_name(dtype), "int") != NULL ? SPRAT_INT64 : SPRAT_FLOAT64;
  }
}

/* A String's bytes need not be aligned. */
#define LOAD(type, address) (*(type*)memcpy(&(type){0}, address, sizeof(type)))

static VALUE element_at(sprat_dtype dtype, const char* at) {
  switch (dtype) {
    case SPRAT_FLOAT32: return DBL2NUM(LOAD(float, at));
    case SPRAT_FLOAT64: return DBL2NUM(LOAD(double, at));
    case SPRAT_INT64: return LL2NUM(LOAD(int64_t, at));
    case SPRAT_UINT64: return ULL2NUM(LOAD(uint64_t, at));
    case SPRAT_BOOL: return *at != 0 ? Qtrue : Qfalse;
    case SPRAT_STRING: {
      const sprat_string text = LOAD(sprat_string, at);
      return rb_utf8_str_new(text.data, (long)text.size);
    }
    case SPRAT_COMPLEX64: return rb_dbl_complex_new(LOAD(float, at), LOAD(float, at + 4));
    default: return rb_dbl_complex_new(LOAD(double, at), LOAD(double, at + 8));
  }
}

/* Reads from `elements->data`, and moves it on. */
static VALUE axis_to_array(Elements* elements, size_t axis) {
  const long count = elements->shape[axis];
  const VALUE array = rb_ary_new_capa(count);
  if (axis + 1 < elements->rank) {
    for (long i = 0; i < count; ++i) rb_ary_push(array, axis_to_array(elements, axis + 1));
    return array;
  }
  const size_t size = sprat_dtype_size(elements->dtype);
  const char* at = elements->data;
  /* Pushing costs several times what making a number does. The collector sees the stack. */
  enum { kBatch = 256 };
  VALUE batch[kBatch];
  for (long left = count; left > 0;) {
    const long length = left < kBatch ? left : kBatch;
    for (long i = 0; i < length; ++i, at += size) batch[i] = element_at(elements->dtype, at);
    rb_ary_cat(array, batch, length);
    left -= length;
  }
  elements->data = (void*)at;
  return array;
}

VALUE to_nested(Scope* scope, const sprat_value* tensor) {
  Elements elements = elements_of(tensor);
  const sprat_dtype readable = readable_dtype(elements.dtype);
  if (readable != elements.dtype) {
    sprat_value** copy = scope_values(scope, 1);
    check(sprat_tensor_cast(tensor, readable, copy));
    elements = elements_of(*copy);
  }
  return elements.rank == 0 ? element_at(readable, elements.data) : axis_to_array(&elements, 0);
}

/* A Hash would copy each String key that is not frozen. */
static VALUE to_keys(Scope* scope, const sprat_value* vector) {
  const VALUE keys = to_nested(scope, vector);
  for (long i = 0; i < RARRAY_LEN(keys); ++i) rb_obj_freeze(RARRAY_AREF(keys, i));
  return keys;
}

static VALUE zipped(VALUE keys, VALUE values) {
  const VALUE hash = rb_hash_new();
  for (long i = 0; i < RARRAY_LEN(keys); ++i) {
    rb_hash_aset(hash, RARRAY_AREF(keys, i), rb_ary_entry(values, i));
  }
  return hash;
}

/* A classifier's maps share their keys. Nil for any other sequence. */
static VALUE to_hashes(Scope* scope, const sprat_value* sequence) {
  sprat_value** parts = scope_values(scope, 2);
  check(sprat_value_get_maps(sequence, &parts[0], &parts[1]));
  if (parts[0] == NULL) return Qnil;
  const VALUE keys = to_keys(scope, parts[0]);
  const VALUE rows = to_nested(scope, parts[1]);
  for (long i = 0; i < RARRAY_LEN(rows); ++i) {
    rb_ary_store(rows, i, zipped(keys, RARRAY_AREF(rows, i)));
  }
  return rows;
}

VALUE to_result(Scope* scope, sprat_value** place, bool packed) {
  sprat_kind kind = SPRAT_TENSOR;
  size_t count = 0;
  check(sprat_value_get_kind(*place, &kind, &count));
  if (kind == SPRAT_TENSOR) return packed ? tensor_taking(place) : to_nested(scope, *place);
  const VALUE hashes = to_hashes(scope, *place);
  if (!NIL_P(hashes)) return hashes;

  sprat_value** items = scope_values(scope, count);
  for (size_t i = 0; i < count; ++i) check(sprat_value_get_item(*place, i, &items[i]));
  if (kind == SPRAT_MAP) return zipped(to_keys(scope, items[0]), to_nested(scope, items[1]));
  if (kind == SPRAT_OPTIONAL) return count == 0 ? Qnil : to_result(scope, items, packed);
  const VALUE list = rb_ary_new_capa((long)count);
  for (size_t i = 0; i < count; ++i) rb_ary_push(list, to_result(scope, &items[i], packed));
  return list;
}
