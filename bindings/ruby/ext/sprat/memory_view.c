/* Ruby's MemoryView protocol, in both directions. Its formats are those of Array#pack. */
#include <string.h>

#include "native.h"

_Static_assert(sizeof(ssize_t) == sizeof(int64_t), "shapes and strides are shared with Ruby");

static const struct {
  sprat_dtype dtype;
  const char* format;
  const char* letters; /* those that mean this type at its size */
  size_t parts;
} kFormats[] = {
    {SPRAT_FLOAT32, "f", "fFe", 1},    {SPRAT_FLOAT64, "d", "dDE", 1},
    {SPRAT_INT8, "c", "c", 1},         {SPRAT_UINT8, "C", "C", 1},
    {SPRAT_INT16, "s", "s", 1},        {SPRAT_UINT16, "S", "Sv", 1},
    {SPRAT_INT32, "l", "il", 1},       {SPRAT_UINT32, "L", "ILV", 1},
    {SPRAT_INT64, "q", "lqj", 1},      {SPRAT_UINT64, "Q", "LQJ", 1},
    {SPRAT_COMPLEX64, "ff", "fFe", 2}, {SPRAT_COMPLEX128, "dd", "dDE", 2},
    {SPRAT_BOOL, "C", "", 1},
};
enum { kFormatCount = sizeof(kFormats) / sizeof(kFormats[0]) };

static bool is_made_of(const rb_memory_view_t* view, const char* letters, size_t parts) {
  size_t found = 0;
  for (size_t i = 0; i < view->item_desc.length; ++i) {
    const rb_memory_view_item_component_t* part = &view->item_desc.components[i];
    const bool is_native = part->size == 1 || part->little_endian_p;
    if (!is_native || strchr(letters, part->format) == NULL ||
        part->size * parts != (size_t)view->item_size) {
      return false;
    }
    found += part->repeat;
  }
  return found == parts;
}

static sprat_dtype dtype_of(const Target* target, sprat_dtype declared, rb_memory_view_t* view) {
  if (view->format == NULL) return SPRAT_UINT8;
  rb_memory_view_prepare_item_desc(view);
  for (size_t i = 0; i < kFormatCount; ++i) {
    /* Two floats may as well be a point, so they are complex only if the model says so. */
    if (kFormats[i].parts > 1 && kFormats[i].dtype != declared) continue;
    if (sprat_dtype_size(kFormats[i].dtype) == (size_t)view->item_size &&
        is_made_of(view, kFormats[i].letters, kFormats[i].parts)) {
      return kFormats[i].dtype;
    }
  }
  fail(SPRAT_INPUT_ERROR, "input \"%s\" has elements of format \"%s\", which Sprat cannot read",
       target->name, view->format);
}

typedef struct Borrowed {
  rb_memory_view_t view;
  bool is_held;
} Borrowed;

static void give_back(void* resource) {
  Borrowed* borrowed = resource;
  if (borrowed->is_held) rb_memory_view_release(&borrowed->view);
}

const sprat_value* from_memory_view(const Target* target, sprat_dtype declared, VALUE object) {
  /* Ruby keeps the object alive, and where it is, for as long as the view is held. */
  Borrowed* borrowed = scope_resource(target->scope, sizeof(Borrowed), give_back);
  rb_memory_view_t* view = &borrowed->view;
  borrowed->is_held =
      rb_memory_view_get(object, view, RUBY_MEMORY_VIEW_FORMAT | RUBY_MEMORY_VIEW_STRIDES);
  if (!borrowed->is_held || view->sub_offsets != NULL) {
    fail(SPRAT_INPUT_ERROR, "input \"%s\" is a %s, which gives no view of one block of memory",
         target->name, rb_obj_classname(object));
  }
  const sprat_dtype dtype = dtype_of(target, declared, view);
  /* A vector need not give its shape. */
  const int64_t length = view->byte_size / (ssize_t)sprat_dtype_size(dtype);
  const int64_t* shape = view->shape == NULL && view->ndim == 1 ? &length : view->shape;
  sprat_value** value = scope_values(target->scope, 1);
  check(sprat_tensor_wrap(dtype, view->ndim, shape, view->strides, view->data, value));
  return *value;
}

static const char* format_of(VALUE tensor) {
  const sprat_dtype dtype = elements_of(value_in_tensor(tensor)).dtype;
  for (size_t i = 0; i < kFormatCount; ++i) {
    if (kFormats[i].dtype == dtype) return kFormats[i].format;
  }
  return NULL;
}

static bool has_view(VALUE tensor) { return format_of(tensor) != NULL; }

static bool get_view(VALUE tensor, rb_memory_view_t* view, int flags) {
  const Elements elements = elements_of(value_in_tensor(tensor));
  const bool wants_columns =
      (flags & RUBY_MEMORY_VIEW_ANY_CONTIGUOUS) == RUBY_MEMORY_VIEW_COLUMN_MAJOR;
  if ((flags & RUBY_MEMORY_VIEW_WRITABLE) != 0 || (wants_columns && elements.rank > 1))
    return false;
  const ssize_t size = (ssize_t)sprat_dtype_size(elements.dtype);
  ssize_t* strides = ALLOC_N(ssize_t, kMostAxes);
  rb_memory_view_fill_contiguous_strides((ssize_t)elements.rank, size, elements.shape, true,
                                         strides);
  *view = (rb_memory_view_t){.obj = tensor,
                             .data = elements.data,
                             .byte_size = (ssize_t)elements.count * size,
                             .readonly = true,
                             .format = format_of(tensor),
                             .item_size = size,
                             .ndim = (ssize_t)elements.rank,
                             .shape = elements.shape,
                             .strides = strides,
                             .private_data = strides};
  return true;
}

static bool release_view(VALUE tensor, rb_memory_view_t* view) {
  (void)tensor;
  xfree(view->private_data);
  return true;
}

void export_memory_view(VALUE tensor_class) {
  static const rb_memory_view_entry_t kEntry = {get_view, release_view, has_view};
  rb_memory_view_register(tensor_class, &kEntry);
}
