/* Chooses how each Ruby object becomes the value that its input takes. */
#include <string.h>

#include "native.h"

static const sprat_value* to_value(const Target* target, const sprat_spec* spec, VALUE object);

static const sprat_value* compose(const Target* target, sprat_kind kind,
                                  const sprat_value* const* items, size_t count) {
  sprat_value** value = scope_values(target->scope, 1);
  check(sprat_value_compose(kind, items, count, value));
  return *value;
}

/* Null for an object that is not packed. */
static const sprat_value* from_packed(const Target* target, sprat_dtype declared, VALUE object) {
  if (RB_SPECIAL_CONST_P(object) || RB_TYPE_P(object, T_ARRAY)) return NULL;
  /* Ruby 3.1 crashes when it is asked whether a bare BasicObject has a view. */
  if (CLASS_OF(object) == rb_cBasicObject) return NULL;
  if (value_in_tensor(object) == NULL) {
    if (rb_memory_view_available_p(object)) return from_memory_view(target, declared, object);
    object = rb_funcall(sprat_constant("NumoArrays"), rb_intern("to_tensor"), 1, object);
  }
  scope_keep(target->scope, object);
  return value_in_tensor(object);
}

/* The model's own type, in its own shape. One free axis takes what the length leaves. */
static const sprat_value* from_bytes(const Target* target, const sprat_spec* spec, VALUE string) {
  if (RB_ENCODING_GET(string) != rb_ascii8bit_encindex()) {
    fail(SPRAT_INPUT_ERROR, "input \"%s\" is text, but the model takes %s; packed bytes are binary",
         target->name, sprat_dtype_name(spec->dtype));
  }
  int64_t shape[kMostAxes];
  int64_t* free_size = NULL;
  int64_t step = (int64_t)sprat_dtype_size(spec->dtype);
  bool is_told = spec->rank >= 0 && spec->rank <= kMostAxes;
  for (int64_t axis = 0; is_told && axis < spec->rank; ++axis) {
    shape[axis] = spec->shape[axis];
    is_told = shape[axis] >= 0 ? !__builtin_mul_overflow(step, shape[axis], &step) : !free_size;
    if (shape[axis] < 0) free_size = &shape[axis];
  }
  if (!is_told || step == 0) {
    fail(SPRAT_INPUT_ERROR,
         "the shape of input \"%s\" does not follow from a String's length; give a Sprat::Tensor",
         target->name);
  }
  const long bytes = RSTRING_LEN(string);
  if (free_size != NULL ? bytes % step != 0 : bytes != step) {
    fail(SPRAT_INPUT_ERROR, "input \"%s\" has %ld bytes, but the model takes %s%ld bytes of %s",
         target->name, bytes, free_size != NULL ? "a multiple of " : "", (long)step,
         sprat_dtype_name(spec->dtype));
  }
  if (free_size != NULL) *free_size = bytes / step;
  if (bytes > kLongestCopied) {
    return from_packed(target, spec->dtype,
                       tensor_of_string(string, spec->dtype, spec->rank, shape));
  }
  const void* copy = memcpy(scope_array(target->scope, bytes, 1), RSTRING_PTR(string), bytes);
  sprat_value** value = scope_values(target->scope, 1);
  check(sprat_tensor_wrap(spec->dtype, spec->rank, shape, NULL, copy, value));
  return *value;
}

static const sprat_value* to_tensor(const Target* target, const sprat_spec* spec, VALUE object) {
  if (RB_TYPE_P(object, T_STRING)) {
    return spec->dtype == SPRAT_STRING ? from_nested(target, SPRAT_STRING, object)
                                       : from_bytes(target, spec, object);
  }
  const sprat_value* packed = from_packed(target, spec->dtype, object);
  return packed != NULL ? packed : from_nested(target, spec->dtype, object);
}

static const sprat_value* to_cells(const Target* target, VALUE object) {
  const sprat_value* packed = from_packed(target, SPRAT_UNDEFINED, object);
  return packed != NULL || !RB_TYPE_P(object, T_ARRAY) ? packed : from_cells(target, object);
}

/* Sprat::Rows gives each column as [name, cells, the dictionary that the cells are places in]. */
static const sprat_value* to_table(const Target* target, VALUE object) {
  VALUE table = rb_funcall(sprat_constant("Rows"), rb_intern("to_table"), 2, object,
                           rb_utf8_str_new_cstr(target->name));
  const VALUE list = rb_ary_entry(table, 1);
  const size_t count = RARRAY_LEN(list);
  sprat_column* columns = scope_array(target->scope, count, sizeof(sprat_column));
  for (size_t i = 0; i < count; ++i) {
    const VALUE column = rb_ary_entry(list, (long)i);
    const VALUE name = rb_ary_entry(column, 0);
    const VALUE dictionary = rb_ary_entry(column, 2);
    const bool is_text = !NIL_P(dictionary) && RB_TYPE_P(rb_ary_entry(dictionary, 0), T_STRING);
    const sprat_dtype dtype = is_text ? SPRAT_STRING : SPRAT_UNDEFINED;
    columns[i] = (sprat_column){
        .name = NIL_P(name) ? NULL : scope_text(target->scope, name),
        .values = to_cells(target, rb_ary_entry(column, 1)),
        .dictionary = NIL_P(dictionary) ? NULL : from_nested(target, dtype, dictionary)};
  }
  sprat_value** value = scope_values(target->scope, 1);
  check(sprat_table_compose(NUM2LL(rb_ary_entry(table, 0)), columns, count, value));
  RB_GC_GUARD(table);
  return *value;
}

static const sprat_value* to_sequence(const Target* target, const sprat_spec* spec, VALUE list) {
  const size_t count = RARRAY_LEN(list);
  const sprat_value** items = scope_array(target->scope, count, sizeof(void*));
  for (size_t i = 0; i < count; ++i) {
    items[i] = to_value(target, spec->element, rb_ary_entry(list, (long)i));
  }
  return compose(target, SPRAT_SEQUENCE, items, count);
}

static const sprat_value* to_map(const Target* target, const sprat_spec* spec, VALUE hash) {
  const sprat_value* items[] = {
      from_nested(target, spec->dtype, rb_funcall(hash, rb_intern("keys"), 0)),
      from_nested(target, spec->element->dtype, rb_funcall(hash, rb_intern("values"), 0))};
  return compose(target, SPRAT_MAP, items, 2);
}

static const sprat_value* to_value(const Target* target, const sprat_spec* spec, VALUE object) {
  /* The run itself reports a name that the model lacks. */
  if (spec == NULL || spec->unused || (spec->kind == SPRAT_OPTIONAL && NIL_P(object))) {
    return compose(target, SPRAT_OPTIONAL, NULL, 0);
  }
  if (spec->takes_tables) {
    const sprat_value* matrix = to_cells(target, object);
    return matrix != NULL ? matrix : to_table(target, object);
  }
  if (spec->kind == SPRAT_TENSOR) return to_tensor(target, spec, object);
  if (spec->kind == SPRAT_OPTIONAL) return to_value(target, spec->element, object);
  const bool is_map = spec->kind == SPRAT_MAP;
  if (!RB_TYPE_P(object, is_map ? T_HASH : T_ARRAY)) {
    fail(SPRAT_INPUT_ERROR, "input \"%s\" is of type %s, but the model takes %s", target->name,
         rb_obj_classname(object), is_map ? "a Hash" : "an Array");
  }
  return is_map ? to_map(target, spec, object) : to_sequence(target, spec, object);
}

typedef struct Feed {
  Scope* scope;
  const sprat_model_info* info;
  sprat_input* entries;
  size_t capacity;
  size_t count;
} Feed;

static void add(Feed* feed, const char* name, const sprat_spec* spec, VALUE object) {
  const Target target = {feed->scope, name, feed->info->memory_limit};
  feed->entries[feed->count++] = (sprat_input){name, to_value(&target, spec, object)};
}

static int add_named(VALUE key, VALUE object, VALUE address) {
  Feed* feed = (Feed*)address; /* NOLINT(performance-no-int-to-ptr) */
  if (feed->count == feed->capacity)
    fail(SPRAT_INPUT_ERROR, "the inputs grew while they were read");
  const char* name = scope_text(feed->scope, key);
  const sprat_spec* spec = NULL;
  for (size_t i = 0; spec == NULL && i < feed->info->input_count; ++i) {
    if (strcmp(feed->info->inputs[i]->name, name) == 0) spec = feed->info->inputs[i];
  }
  add(feed, name, spec, object);
  return ST_CONTINUE;
}

sprat_input* to_inputs(Scope* scope, const sprat_model_info* info, VALUE inputs, size_t* count) {
  const bool is_named = RB_TYPE_P(inputs, T_HASH);
  const size_t capacity = is_named ? RHASH_SIZE(inputs) : 1;
  Feed feed = {scope, info, scope_array(scope, capacity, sizeof(sprat_input)), capacity, 0};
  if (is_named) {
    rb_hash_foreach(inputs, add_named, (VALUE)&feed);
  } else {
    const sprat_spec* needed = NULL;
    for (size_t i = info->input_count; i-- > 0;) {
      if (!info->inputs[i]->unused) needed = info->inputs[i];
    }
    add(&feed, needed != NULL ? needed->name : NULL, needed, inputs);
  }
  *count = feed.count;
  return feed.entries;
}
