#include <stdlib.h>
#include <string.h>

#include "native.h"

typedef struct Block {
  struct Block* older;
  void (*release)(void* resource);
  max_align_t content[];
} Block;

typedef struct Invocation {
  Scope scope;
  VALUE (*body)(Scope* scope, const VALUE* arguments);
  const VALUE* arguments;
} Invocation;

/* NOLINTBEGIN(performance-no-int-to-ptr): rb_ensure passes its argument as a VALUE. */
static VALUE invoke(VALUE address) {
  Invocation* call = (Invocation*)address;
  return call->body(&call->scope, call->arguments);
}

static VALUE release_all(VALUE address) {
  const Scope* scope = &((Invocation*)address)->scope;
  for (Block* block = scope->blocks; block != NULL;) {
    Block* older = block->older;
    if (block->release != NULL) block->release(block->content);
    if ((uintptr_t)block - (uintptr_t)scope->room >= sizeof(scope->room)) free(block);
    block = older;
  }
  return Qnil;
}
/* NOLINTEND(performance-no-int-to-ptr) */

VALUE with_scope(VALUE (*body)(Scope* scope, const VALUE* arguments), const VALUE* arguments) {
  /* The collector finds `kept` on the stack. */
  Invocation call = {{.kept = Qnil}, body, arguments};
  return rb_ensure(invoke, (VALUE)&call, release_all, (VALUE)&call);
}

static void* take(Scope* scope, size_t bytes) {
  if (bytes > sizeof(scope->room) - scope->used) return malloc(bytes);
  void* memory = scope->room + scope->used;
  scope->used += (bytes + sizeof(Block) - 1) / sizeof(Block) * sizeof(Block);
  return memory;
}

void* scope_array(Scope* scope, size_t count, size_t size) {
  size_t bytes = 0;
  const bool overflows = __builtin_mul_overflow(count, size, &bytes) ||
                         __builtin_add_overflow(bytes, sizeof(Block), &bytes);
  Block* block = overflows ? NULL : take(scope, bytes);
  if (block == NULL) fail(SPRAT_LIMIT_ERROR, "out of memory");
  *block = (Block){scope->blocks, NULL};
  scope->blocks = block;
  return block->content;
}

void* scope_resource(Scope* scope, size_t size, void (*release)(void* resource)) {
  void* resource = memset(scope_array(scope, 1, size), 0, size);
  scope->blocks->release = release;
  return resource;
}

typedef struct Values {
  size_t count;
  sprat_value* places[];
} Values;

static void free_values(void* resource) {
  const Values* values = resource;
  for (size_t i = 0; i < values->count; ++i) sprat_value_free(values->places[i]);
}

sprat_value** scope_values(Scope* scope, size_t count) {
  Values* values = scope_resource(scope, sizeof(Values) + count * sizeof(void*), free_values);
  values->count = count;
  return values->places;
}

static void free_report(void* place) { sprat_text_free(*(char**)place); }

char** scope_report(Scope* scope) { return scope_resource(scope, sizeof(char*), free_report); }

void scope_keep(Scope* scope, VALUE object) {
  if (NIL_P(scope->kept)) scope->kept = rb_obj_hide(rb_ary_new());
  rb_ary_push(scope->kept, object);
}

VALUE in_utf8(VALUE string) {
  const int index = RB_ENCODING_GET(string);
  const bool is_ready = index == rb_utf8_encindex() || index == rb_usascii_encindex() ||
                        index == rb_ascii8bit_encindex();
  return is_ready ? string
                  : rb_str_encode(string, rb_enc_from_encoding(rb_utf8_encoding()), 0, Qnil);
}

const char* scope_text(Scope* scope, VALUE text) {
  VALUE string = SYMBOL_P(text) ? rb_sym2str(text) : text;
  if (RB_TYPE_P(string, T_STRING)) string = in_utf8(string);
  if (!RB_TYPE_P(string, T_STRING) || memchr(RSTRING_PTR(string), 0, RSTRING_LEN(string)) != NULL) {
    fail(SPRAT_INPUT_ERROR, "%+" PRIsVALUE " is not a name", text);
  }
  const size_t size = RSTRING_LEN(string);
  char* copy = scope_array(scope, size + 1, 1);
  memcpy(copy, RSTRING_PTR(string), size);
  copy[size] = 0;
  RB_GC_GUARD(string);
  return copy;
}

const char** scope_texts(Scope* scope, VALUE list, size_t* count) {
  Check_Type(list, T_ARRAY);
  *count = RARRAY_LEN(list);
  const char** texts = scope_array(scope, *count, sizeof(char*));
  for (size_t i = 0; i < *count; ++i) texts[i] = scope_text(scope, rb_ary_entry(list, (long)i));
  return texts;
}
