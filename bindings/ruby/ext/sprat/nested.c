/* Copies nested Arrays to a tensor. Numbers keep their values, in int64, uint64 or float64; what
 * may become the model's type is the library's to say. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "native.h"

typedef struct Walk {
  const Target* target;
  bool is_for_forest;
  bool is_for_floats;
  sprat_dtype dtype; /* undefined once a forest's cells have proved to be of several types */
  size_t rank;
  int64_t shape[kMostAxes];
  uint64_t room; /* bytes that the memory limit has left */
  char* next;
} Walk;

static void take_room(Walk* walk, double bytes) {
  if (bytes > (double)walk->room) {
    fail(SPRAT_LIMIT_ERROR, "input \"%s\" is larger than the memory limit of %" PRIu64 " bytes",
         walk->target->name, walk->target->memory_limit);
  }
  walk->room -= (uint64_t)bytes;
}

static _Noreturn void refuse_item(const Walk* walk, VALUE item, const char* wanted) {
  fail(SPRAT_INPUT_ERROR, "input \"%s\" holds an item of type %s, but the model takes %s",
       walk->target->name, rb_obj_classname(item), wanted);
}

static bool put(Walk* walk, const void* element, size_t size) {
  memcpy(walk->next, element, size);
  walk->next += size;
  return true;
}

/* Ends the walk, which then starts again in that type. */
static bool retype(Walk* walk, sprat_dtype dtype) {
  walk->dtype = dtype;
  return false;
}

static bool put_double(Walk* walk, double number) {
  return walk->dtype == SPRAT_FLOAT64 ? put(walk, &number, sizeof(number))
                                      : retype(walk, SPRAT_FLOAT64);
}

static bool is_exactly(double number, VALUE integer) {
  return isfinite(number) && rb_equal(rb_dbl2big(number), integer);
}

static bool put_large_integer(Walk* walk, VALUE item) {
  if (walk->dtype == SPRAT_FLOAT64) {
    const double number = NUM2DBL(item);
    if (is_exactly(number, item)) return put_double(walk, number);
    if (walk->is_for_forest) return retype(walk, SPRAT_UNDEFINED);
    fail(SPRAT_INPUT_ERROR, "input \"%s\" holds %" PRIsVALUE ", which no type holds with the rest",
         walk->target->name, item);
  }
  uint64_t magnitude = 0;
  const int sign = rb_integer_pack(item, &magnitude, 1, sizeof(magnitude), 0,
                                   INTEGER_PACK_LSWORD_FIRST | INTEGER_PACK_NATIVE_BYTE_ORDER);
  const bool is_signed = walk->dtype == SPRAT_INT64;
  if (sign == 1 && is_signed && magnitude > INT64_MAX) return retype(walk, SPRAT_UINT64);
  const bool fits = sign == 1 || (sign == -1 && is_signed && magnitude - 1 <= INT64_MAX);
  const uint64_t bits = sign < 0 ? -magnitude : magnitude;
  return fits ? put(walk, &bits, sizeof(bits)) : retype(walk, SPRAT_FLOAT64);
}

static bool put_small_integer(Walk* walk, int64_t number) {
  if (walk->dtype == SPRAT_INT64 || (walk->dtype == SPRAT_UINT64 && number >= 0)) {
    return put(walk, &number, sizeof(number));
  }
  return put_double(walk, (double)number);
}

static bool is_real(VALUE item) {
  return rb_obj_is_kind_of(item, rb_cNumeric) && !RB_TYPE_P(item, T_COMPLEX);
}

static bool put_integer(Walk* walk, VALUE item) {
  const int64_t exact_in_double = INT64_C(1) << 53;
  const bool is_small = FIXNUM_P(item) && labs(FIX2LONG(item)) <= exact_in_double;
  return is_small ? put_small_integer(walk, FIX2LONG(item)) : put_large_integer(walk, item);
}

static _Noreturn void refuse_value(const Walk* walk, VALUE item) {
  fail(SPRAT_INPUT_ERROR, "input \"%s\" holds %" PRIsVALUE ", which the model's type cannot hold",
       walk->target->name, item);
}

/* A Rational or a BigDecimal. Its nearest double may be whole though it is not, or lack digits. */
static bool put_fraction(Walk* walk, VALUE item) {
  const double number = NUM2DBL(item);
  const bool may_be_integer = !walk->is_for_floats && fabs(number) <= 0x1p64;
  if (!may_be_integer || number != floor(number)) return put_double(walk, number);
  const VALUE whole = rb_Integer(item);
  if (rb_equal(item, whole)) return put_integer(walk, whole);
  if (!walk->is_for_forest) refuse_value(walk, item);
  return put_double(walk, number);
}

static bool put_number(Walk* walk, VALUE item) {
  if (RB_FLOAT_TYPE_P(item)) return put_double(walk, RFLOAT_VALUE(item));
  if (RB_INTEGER_TYPE_P(item)) return put_integer(walk, item);
  if (item == Qtrue || item == Qfalse) return put_small_integer(walk, item == Qtrue);
  if (is_real(item)) return put_fraction(walk, item);
  if (!walk->is_for_forest) refuse_item(walk, item, "numbers");
  return NIL_P(item) ? put_double(walk, NAN) : retype(walk, SPRAT_UNDEFINED);
}

static double to_part(const Walk* walk, VALUE part) {
  const double number = walk->dtype == SPRAT_COMPLEX64 ? (float)NUM2DBL(part) : NUM2DBL(part);
  if (RB_INTEGER_TYPE_P(part) && !is_exactly(number, part)) refuse_value(walk, part);
  return number;
}

static bool put_complex(Walk* walk, VALUE item) {
  const bool is_complex = RB_TYPE_P(item, T_COMPLEX);
  if (!is_complex && !is_real(item)) refuse_item(walk, item, "complex numbers");
  const double parts[] = {to_part(walk, is_complex ? rb_complex_real(item) : item),
                          is_complex ? to_part(walk, rb_complex_imag(item)) : 0};
  const float rounded[] = {(float)parts[0], (float)parts[1]};
  return walk->dtype == SPRAT_COMPLEX64 ? put(walk, rounded, sizeof(rounded))
                                        : put(walk, parts, sizeof(parts));
}

static bool put_text(Walk* walk, VALUE item) {
  VALUE string = SYMBOL_P(item) ? rb_sym2str(item) : item;
  if (!RB_TYPE_P(string, T_STRING)) refuse_item(walk, item, "strings");
  string = in_utf8(string);
  const size_t size = RSTRING_LEN(string);
  take_room(walk, (double)size);
  const sprat_string text = {
      memcpy(scope_array(walk->target->scope, size, 1), RSTRING_PTR(string), size), size};
  RB_GC_GUARD(string);
  return put(walk, &text, sizeof(text));
}

static bool put_element(Walk* walk, VALUE item) {
  if (RB_TYPE_P(item, T_ARRAY)) {
    fail(SPRAT_INPUT_ERROR, "input \"%s\" is ragged: it holds an Array among its elements",
         walk->target->name);
  }
  switch (walk->dtype) {
    case SPRAT_STRING: return put_text(walk, item);
    case SPRAT_COMPLEX64:
    case SPRAT_COMPLEX128: return put_complex(walk, item);
    default: return put_number(walk, item);
  }
}

/* The usual row, with no call that could change it. Returns how many items it has put. */
static int64_t put_leading_floats(Walk* walk, VALUE row) {
  const long size = RARRAY_LEN(row);
  const VALUE* items = RARRAY_CONST_PTR(row);
  double* numbers = (double*)walk->next;
  long count = 0;
  for (; count < size && RB_FLOAT_TYPE_P(items[count]); ++count) {
    numbers[count] = RFLOAT_VALUE(items[count]);
  }
  walk->next = (char*)(numbers + count);
  return count;
}

static bool put_axis(Walk* walk, VALUE list, size_t axis) {
  const int64_t size = walk->shape[axis];
  if (!RB_TYPE_P(list, T_ARRAY)) {
    fail(SPRAT_INPUT_ERROR, "input \"%s\" is ragged: it holds an item of type %s among Arrays",
         walk->target->name, rb_obj_classname(list));
  }
  const bool is_last = axis + 1 == walk->rank;
  const bool is_usual = is_last && walk->dtype == SPRAT_FLOAT64 && RARRAY_LEN(list) == size;
  /* Reading an element can run Ruby code, which can change the Array. */
  for (int64_t i = is_usual ? put_leading_floats(walk, list) : 0; RARRAY_LEN(list) == size; ++i) {
    if (i == size) return true;
    const VALUE item = RARRAY_AREF(list, i);
    if (!(is_last ? put_element(walk, item) : put_axis(walk, item, axis + 1))) return false;
  }
  fail(SPRAT_INPUT_ERROR, "input \"%s\" is ragged: axis %zu has both %" PRId64 " and %ld items",
       walk->target->name, axis, size, RARRAY_LEN(list));
}

static const sprat_value* copy(Walk walk, VALUE object) {
  /* Arrays that repeat one row can spell far more elements than they take room for. */
  double count = 1;
  for (VALUE first = object; RB_TYPE_P(first, T_ARRAY); first = rb_ary_entry(first, 0)) {
    if (walk.rank == kMostAxes) {
      fail(SPRAT_INPUT_ERROR, "input \"%s\" contains itself, or is nested more than %d deep",
           walk.target->name, kMostAxes);
    }
    walk.shape[walk.rank++] = RARRAY_LEN(first);
    count *= fmax((double)RARRAY_LEN(first), 1);
  }
  const size_t size = sprat_dtype_size(walk.dtype);
  walk.room = walk.target->memory_limit < INT64_MAX ? walk.target->memory_limit : INT64_MAX;
  take_room(&walk, count * (double)size);
  char* data = scope_array(walk.target->scope, (size_t)count, size);
  do {
    if (walk.dtype == SPRAT_UNDEFINED) return NULL;
    walk.next = data;
  } while (!(walk.rank == 0 ? put_element(&walk, object) : put_axis(&walk, object, 0)));
  sprat_value** value = scope_values(walk.target->scope, 1);
  check(sprat_tensor_wrap(walk.dtype, walk.rank, walk.shape, NULL, data, value));
  return *value;
}

const sprat_value* from_nested(const Target* target, sprat_dtype declared, VALUE object) {
  const bool is_special =
      declared == SPRAT_STRING || declared == SPRAT_COMPLEX64 || declared == SPRAT_COMPLEX128;
  const Walk walk = {.target = target,
                     .is_for_floats = strstr(sprat_dtype_name(declared), "float") != NULL,
                     .dtype = is_special ? declared : SPRAT_INT64};
  return copy(walk, object);
}

const sprat_value* from_cells(const Target* target, VALUE object) {
  return copy((Walk){.target = target, .is_for_forest = true, .dtype = SPRAT_INT64}, object);
}
