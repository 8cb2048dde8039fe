/* Sprat::Tensor: packed elements that never change, in a String or in a run's result. */
#include <string.h>

#include "native.h"

typedef struct Tensor {
  sprat_value* value;
  VALUE string;
  ssize_t owned_bytes;
  max_align_t short_copy[];
} Tensor;

static VALUE tensor_class;

static void mark_tensor(void* data) { rb_gc_mark(((Tensor*)data)->string); }

static void free_tensor(void* data) {
  Tensor* tensor = data;
  sprat_value_free(tensor->value);
  rb_gc_adjust_memory_usage(-tensor->owned_bytes);
  xfree(tensor);
}

static size_t tensor_size(const void* data) {
  return sizeof(Tensor) + ((const Tensor*)data)->owned_bytes;
}

static const rb_data_type_t kTensorType = {
    .wrap_struct_name = "Sprat::Tensor",
    .function = {.dmark = mark_tensor, .dfree = free_tensor, .dsize = tensor_size},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED};

Elements elements_of(const sprat_value* tensor) {
  Elements elements = {.count = 1};
  check(sprat_tensor_get(tensor, &elements.dtype, &elements.rank, &elements.shape, &elements.data));
  for (size_t axis = 0; axis < elements.rank; ++axis) elements.count *= elements.shape[axis];
  return elements;
}

static long byte_size(Elements elements) {
  return (long)(elements.count * sprat_dtype_size(elements.dtype));
}

VALUE tensor_taking(sprat_value** place) {
  Tensor* tensor = NULL;
  const VALUE object = TypedData_Make_Struct(0, Tensor, &kTensorType, tensor);
  tensor->value = *place;
  *place = NULL;
  /* The collector cannot see this memory, and would let results pile up. */
  tensor->owned_bytes = byte_size(elements_of(tensor->value));
  rb_gc_adjust_memory_usage(tensor->owned_bytes);
  return rb_obj_freeze(rb_obj_reveal(object, tensor_class));
}

VALUE tensor_of_string(VALUE string, sprat_dtype dtype, size_t rank, const int64_t* shape) {
  const long length = RSTRING_LEN(string);
  const long copied = length <= kLongestCopied ? length : 0;
  /* With no class, it is hidden from ObjectSpace until it is whole. */
  const VALUE object = rb_data_typed_object_zalloc(0, sizeof(Tensor) + copied, &kTensorType);
  Tensor* tensor = DATA_PTR(object);
  const void* data = memcpy(tensor->short_copy, RSTRING_PTR(string), copied);
  if (copied < length) {
    /* This shares the bytes, and keeps them as they are if the original is changed. */
    RB_OBJ_WRITE(object, &tensor->string, rb_obj_hide(rb_str_resurrect(string)));
    data = RSTRING_PTR(tensor->string);
  }
  RB_GC_GUARD(string);
  check(sprat_tensor_wrap(dtype, rank, shape, NULL, data, &tensor->value));
  const long needed = byte_size(elements_of(tensor->value));
  if (needed != length) {
    fail(SPRAT_INPUT_ERROR, "the String has %ld bytes, but that shape of %s takes %ld", length,
         sprat_dtype_name(dtype), needed);
  }
  return rb_obj_freeze(rb_obj_reveal(object, tensor_class));
}

const sprat_value* value_in_tensor(VALUE object) {
  return rb_typeddata_is_kind_of(object, &kTensorType) ? ((Tensor*)DATA_PTR(object))->value : NULL;
}

VALUE dtype_symbol(sprat_dtype dtype) {
  return dtype == SPRAT_UNDEFINED ? Qnil : ID2SYM(rb_intern(sprat_dtype_name(dtype)));
}

static sprat_dtype packed_dtype(VALUE name) {
  const VALUE symbol = rb_to_symbol(name);
  for (sprat_dtype dtype = 1; sprat_dtype_size(dtype) != 0; ++dtype) {
    if (dtype != SPRAT_STRING && dtype_symbol(dtype) == symbol) return dtype;
  }
  rb_raise(rb_eArgError, "%+" PRIsVALUE " is not a type of packed elements, such as :float32",
           name);
}

static VALUE tensor_new(VALUE self, VALUE string, VALUE dtype, VALUE sizes) {
  (void)self;
  Check_Type(string, T_STRING);
  Check_Type(sizes, T_ARRAY);
  const long rank = RARRAY_LEN(sizes);
  if (rank > kMostAxes) {
    fail(SPRAT_LIMIT_ERROR, "a tensor has %ld axes, but the limit is %d", rank, kMostAxes);
  }
  int64_t shape[kMostAxes];
  for (long axis = 0; axis < rank; ++axis) {
    const VALUE size = rb_ary_entry(sizes, axis);
    if (!RB_INTEGER_TYPE_P(size)) rb_raise(rb_eTypeError, "%+" PRIsVALUE " is not a size", size);
    shape[axis] = NUM2LL(size);
  }
  return tensor_of_string(string, packed_dtype(dtype), rank, shape);
}

static VALUE tensor_dtype(VALUE self) {
  return dtype_symbol(elements_of(value_in_tensor(self)).dtype);
}

static VALUE tensor_shape(VALUE self) {
  const Elements elements = elements_of(value_in_tensor(self));
  const VALUE shape = rb_ary_new_capa((long)elements.rank);
  for (size_t i = 0; i < elements.rank; ++i) rb_ary_push(shape, LL2NUM(elements.shape[i]));
  return shape;
}

static VALUE tensor_to_binary(VALUE self) {
  const Elements elements = elements_of(value_in_tensor(self));
  if (elements.dtype == SPRAT_STRING) {
    fail(SPRAT_USAGE_ERROR, "a tensor of strings has no bytes of its own");
  }
  return rb_str_new(elements.data, byte_size(elements));
}

static VALUE nest(Scope* scope, const VALUE* self) {
  return to_nested(scope, value_in_tensor(*self));
}

static VALUE tensor_to_a(VALUE self) { return with_scope(nest, &self); }

static VALUE cast(Scope* scope, const VALUE* arguments) {
  sprat_value** copy = scope_values(scope, 1);
  check(sprat_tensor_cast(value_in_tensor(arguments[0]), packed_dtype(arguments[1]), copy));
  return tensor_taking(copy);
}

static VALUE tensor_cast(VALUE self, VALUE dtype) {
  return with_scope(cast, (VALUE[]){self, dtype});
}

void define_tensor(VALUE sprat) {
  rb_gc_register_address(&tensor_class);
  tensor_class = rb_define_class_under(sprat, "Tensor", rb_cObject);
  rb_undef_alloc_func(tensor_class);
  rb_define_singleton_method(tensor_class, "new", tensor_new, 3);
  rb_define_method(tensor_class, "dtype", tensor_dtype, 0);
  rb_define_method(tensor_class, "shape", tensor_shape, 0);
  rb_define_method(tensor_class, "to_binary", tensor_to_binary, 0);
  rb_define_method(tensor_class, "to_a", tensor_to_a, 0);
  rb_define_method(tensor_class, "cast", tensor_cast, 1);
  export_memory_view(tensor_class);
}
