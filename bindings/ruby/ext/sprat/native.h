/* What the files of the extension share.
 *
 * Almost any call into Ruby may raise, which jumps over C frames. So no function here owns a
 * resource in a local variable: each belongs to a Ruby object or to the call's Scope. */
#ifndef SPRAT_RUBY_NATIVE_H
#define SPRAT_RUBY_NATIVE_H

#include <ruby.h>
#include <sprat/sprat.h>
#include <stdatomic.h>
#include <stdbool.h>

/* These need ruby.h before them. */
#include <ruby/encoding.h>
#include <ruby/memory_view.h>
#include <ruby/thread.h>

enum { kMostAxes = 32 };

/* A short String may lie inside its object, on a page that compaction makes unreadable for a time.
 * A run holds no GVL to wait for that, so it reads a copy. */
enum { kLongestCopied = 2048 };

/* ---- errors.c ---- */

/* Raises the error for `status`. The format is that of rb_sprintf. */
_Noreturn void fail(sprat_status status, const char* format, ...);

/* Raises the library's last error, unless `status` is SPRAT_OK. */
void check(sprat_status status);

/* A class or module inside Sprat. */
VALUE sprat_constant(const char* name);

/* ---- scope.c ---- */

/* Holds what one call from Ruby needs, and releases it however the call ends. */
typedef struct Scope {
  struct Block* blocks;
  VALUE kept;
  size_t used;
  _Alignas(max_align_t) char room[1024]; /* spares a small call every malloc */
} Scope;

VALUE with_scope(VALUE (*body)(Scope* scope, const VALUE* arguments), const VALUE* arguments);

void* scope_array(Scope* scope, size_t count, size_t size);

/* Zeroed memory that is passed to `release` at the end. */
void* scope_resource(Scope* scope, size_t size, void (*release)(void* resource));

/* Places for `count` values, which are freed at the end unless they are null. */
sprat_value** scope_values(Scope* scope, size_t count);

void scope_keep(Scope* scope, VALUE object);

/* The String in UTF-8. One of no stated encoding stays as it is. */
VALUE in_utf8(VALUE string);

/* A copy of a String or a Symbol, which stays where it is while Ruby moves objects. */
const char* scope_text(Scope* scope, VALUE text);

/* The same for each in an Array. */
const char** scope_texts(Scope* scope, VALUE list, size_t* count);

/* A place for a report, which is freed at the end. */
char** scope_report(Scope* scope);

/* ---- gvl.c ---- */

/* What can stop work that runs without the GVL. */
typedef struct Listener {
  atomic_bool interrupted;      /* Ruby has asked for the thread back */
  const atomic_bool* cancelled; /* or null */
  VALUE main_thread;            /* if that is the caller */
} Listener;

/* The library's `interrupt`, whose context is a Listener. */
int must_stop(void* context);

/* Calls `work` without the GVL. `listener` may be null. Returns false if Ruby stopped the work, yet
 * nothing was raised. Other failures raise. */
bool without_gvl(Scope* scope, sprat_status (*work)(void* job), void* job, Listener* listener);

/* ---- Inputs: inputs.c, nested.c and memory_view.c ---- */

/* The input that an object is given for. */
typedef struct Target {
  Scope* scope;
  const char* name;
  uint64_t memory_limit;
} Target;

sprat_input* to_inputs(Scope* scope, const sprat_model_info* info, VALUE inputs, size_t* count);

/* Nested Arrays, or one element. `declared` tells whether they are text, complex or floats. */
const sprat_value* from_nested(const Target* target, sprat_dtype declared, VALUE object);

/* The same for a forest, where nil is missing. Null if the cells are not all of one number type. */
const sprat_value* from_cells(const Target* target, VALUE object);

const sprat_value* from_memory_view(const Target* target, sprat_dtype declared, VALUE object);

/* Lets other libraries read a Sprat::Tensor in place. */
void export_memory_view(VALUE tensor_class);

/* ---- tensor.c ---- */

typedef struct Elements {
  sprat_dtype dtype;
  size_t rank;
  const int64_t* shape;
  size_t count;
  void* data;
} Elements;

Elements elements_of(const sprat_value* tensor);

/* A Sprat::Tensor that takes the value from its place. */
VALUE tensor_taking(sprat_value** place);

/* A Sprat::Tensor of a String's bytes as they are now. */
VALUE tensor_of_string(VALUE string, sprat_dtype dtype, size_t rank, const int64_t* shape);

/* Null for any other object. */
const sprat_value* value_in_tensor(VALUE object);

VALUE dtype_symbol(sprat_dtype dtype);

void define_tensor(VALUE sprat);

/* ---- results.c ---- */

VALUE to_nested(Scope* scope, const sprat_value* tensor);

/* If `packed`, tensors become Sprat::Tensors and leave their places. */
VALUE to_result(Scope* scope, sprat_value** place, bool packed);

/* ---- model.c, run.c and facts.c ---- */

typedef struct Model {
  sprat_model* handle;
  const sprat_model_info* info;
  VALUE output_names;
  size_t users; /* calls in progress, which the GVL guards */
  bool is_closed;
} Model;

/* The model, which stays alive throughout the scope even if another thread closes it. */
Model* borrow_model(Scope* scope, VALUE self);

VALUE define_model(VALUE native);
void define_run(VALUE sprat, VALUE model_class);
void define_facts(VALUE native, VALUE model_class);

#endif
