/* Strided.new(bytes, format, shape, strides, offset): a MemoryView of any layout, which nothing in
 * Ruby's own library gives. It counts the views that are held. */
#include <ruby.h>

/* This needs ruby.h before it. */
#include <ruby/memory_view.h>

static VALUE initialize(VALUE self, VALUE bytes, VALUE format, VALUE shape, VALUE strides,
                        VALUE offset) {
  rb_iv_set(self, "@fields", rb_ary_new_from_args(5, bytes, format, shape, strides, offset));
  rb_iv_set(self, "@held", INT2FIX(0));
  return self;
}

static void add_held(VALUE self, int change) {
  rb_iv_set(self, "@held", INT2FIX(FIX2INT(rb_iv_get(self, "@held")) + change));
}

static bool get_view(VALUE self, rb_memory_view_t* view, int flags) {
  (void)flags;
  const VALUE fields = rb_iv_get(self, "@fields");
  const VALUE bytes = rb_ary_entry(fields, 0), shape = rb_ary_entry(fields, 2);
  const VALUE strides = rb_ary_entry(fields, 3);
  VALUE format = rb_ary_entry(fields, 1);
  const long rank = RARRAY_LEN(shape);
  ssize_t* sizes = ALLOC_N(ssize_t, 2 * rank + 1);
  for (long axis = 0; axis < rank; ++axis) {
    sizes[axis] = NUM2LONG(rb_ary_entry(shape, axis));
    if (!NIL_P(strides)) sizes[rank + axis] = NUM2LONG(rb_ary_entry(strides, axis));
  }
  const char* letters = StringValueCStr(format);
  *view = (rb_memory_view_t){.obj = self,
                             .data = RSTRING_PTR(bytes) + NUM2LONG(rb_ary_entry(fields, 4)),
                             .byte_size = RSTRING_LEN(bytes),
                             .readonly = true,
                             .format = letters,
                             .item_size = rb_memory_view_item_size_from_format(letters, NULL),
                             .ndim = rank,
                             .shape = sizes,
                             .strides = NIL_P(strides) ? NULL : sizes + rank,
                             .private_data = sizes};
  add_held(self, 1);
  return true;
}

static bool release_view(VALUE self, rb_memory_view_t* view) {
  xfree(view->private_data);
  add_held(self, -1);
  return true;
}

static bool has_view(VALUE self) { return RTEST(self); }

RUBY_FUNC_EXPORTED void Init_strided(void) {
  static const rb_memory_view_entry_t kEntry = {get_view, release_view, has_view};
  const VALUE strided = rb_define_class("Strided", rb_cObject);
  rb_define_method(strided, "initialize", initialize, 5);
  rb_define_attr(strided, "held", true, false);
  rb_memory_view_register(strided, &kEntry);
}
