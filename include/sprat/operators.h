/* A program's own operators. Part of sprat.h, whose rules apply here too. */
#include "sprat/sprat.h"

#ifndef SPRAT_OPERATORS_H
#define SPRAT_OPERATORS_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C. */
#ifdef __cplusplus
extern "C" {
#endif

/* Sets the calling thread's last error and returns `status`. An operator's function fails by
 * returning this, or the status of a call into Sprat that has failed. The load or the run then
 * fails likewise, with the node's name in front of the message. */
SPRAT_API sprat_status sprat_fail(sprat_status status, const char* message);

/* ---- Nodes ---- */

/* Row-major elements to read. `dtype` is SPRAT_UNDEFINED for one that is left out. */
typedef struct sprat_operand {
  sprat_dtype dtype;
  size_t rank;
  const int64_t* shape;
  size_t count;
  const void* data;
} sprat_operand;

/* A number or a string has no axes, and a list has one. Integers are int64 and others float32. */
typedef struct sprat_attribute {
  const char* name;
  sprat_operand value;
  int32_t is_tensor; /* nonzero if the file gives a tensor, which may have any type and shape */
} sprat_attribute;

/* One use of an operator in a model. It lives, with all that it points to, until its state has
 * been freed. Later versions may add fields at the end. */
typedef struct sprat_node {
  const char* name;
  size_t attribute_count;
  const sprat_attribute* attributes;
} sprat_node;

/* Finds an attribute by name. One of another type than `dtype` is a model error. */
SPRAT_API sprat_status sprat_node_get_attribute(const sprat_node* node, const char* name,
                                                sprat_dtype dtype, sprat_operand* value);

/* ---- Computing ---- */

/* One run of one node. It, and the pointers that it gives, last until the function returns. */
typedef struct sprat_call sprat_call;

SPRAT_API sprat_status sprat_call_get_input(const sprat_call* call, size_t index,
                                            sprat_operand* input);

/* Makes a value of an input that outlives the call. Its elements are copied only if they are not
 * Sprat's to share, and must not be changed. */
SPRAT_API sprat_status sprat_call_keep_input(const sprat_call* call, size_t index,
                                             sprat_value** value);

/* Gives an output its shape, and `data` the place to write its elements. It is an error if they
 * are not of type `dtype`, or are strings. */
SPRAT_API sprat_status sprat_call_make_output(sprat_call* call, size_t index, sprat_dtype dtype,
                                              size_t rank, const int64_t* shape, void** data);

/* Makes an output by copying a tensor of the output's type, characters included. */
SPRAT_API sprat_status sprat_call_copy_output(sprat_call* call, size_t index,
                                              const sprat_value* tensor);

/* ---- Shape rules ---- */

typedef struct sprat_shapes sprat_shapes;

/* Gives an output the shape of an input. This holds for every size, so new sizes stay cheap. */
SPRAT_API sprat_status sprat_shapes_copy(sprat_shapes* shapes, size_t output, size_t input);

/* Reads an input's type and shape; `data` is null. Each other shape then compiles a new program. */
SPRAT_API sprat_status sprat_shapes_get_input(sprat_shapes* shapes, size_t index,
                                              sprat_operand* input);

SPRAT_API sprat_status sprat_shapes_set_output(sprat_shapes* shapes, size_t index, size_t rank,
                                               const int64_t* shape);

/* ---- Registering ---- */

typedef struct sprat_operator {
  size_t struct_size;
  const char* domain; /* default: "ai.onnx.contrib" */
  const char* name;

  size_t input_count;
  const sprat_dtype* input_types; /* SPRAT_UNDEFINED takes any type */
  size_t optional_input_count;    /* how many of the last inputs a node may leave out */
  size_t output_count;
  const sprat_dtype* output_types; /* SPRAT_UNDEFINED is the first input's type */

  /* The names that a node may use, separated by spaces; any other is refused. Default: any. */
  const char* attributes;

  /* Makes every output. Called in each run, on the thread that runs the model, so perhaps on
   * several at once. It may be impure: it is never run ahead of time, or once for two nodes. */
  sprat_status (*compute)(void* state, const sprat_node* node, sprat_call* call);

  /* Optional. Gives every output a shape that follows from the inputs' shapes, which `compute`
   * must keep to. Shapes are then known before a run, and the node allocates nothing. An operator
   * that gives strings cannot have one. */
  sprat_status (*shape_rule)(void* state, const sprat_node* node, sprat_shapes* shapes);

  /* Optional. Called once for each node at load, to check attributes and make its state. Without
   * it, the state is `user_data`. */
  sprat_status (*prepare)(void* user_data, const sprat_node* node, void** state);
  void (*free_state)(void* state);

  /* Freed once the operator has been replaced or removed and all models that were loaded meanwhile
   * are gone, on the thread that ends the last of these; or at once if registering fails. Nothing
   * is freed when the process exits. */
  void* user_data;
  void (*free_user_data)(void* user_data);
} sprat_operator;
#define SPRAT_OPERATOR_INIT                                                                      \
  {                                                                                              \
    sizeof(sprat_operator), NULL, NULL, 0, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, \
        NULL                                                                                     \
  }

/* Adds an operator for every model that is loaded later, in place of one of the same domain and
 * name. Of Sprat's own, only the tokenizer, image and string operators can be replaced. The
 * definition is copied. */
SPRAT_API sprat_status sprat_operator_register(const sprat_operator* definition);

/* Removes a registered operator, if there is one. Models that use it keep working. */
SPRAT_API sprat_status sprat_operator_unregister(const char* domain, const char* name);

/* Opens a shared library for good, which runs its code, and calls its sprat_plugin_init. */
SPRAT_API sprat_status sprat_operators_load(const char* path);

/* What a plug-in defines, to register its operators. Sprat itself does not. */
SPRAT_API sprat_status sprat_plugin_init(void);

/* The hash that StringToHashBucket takes modulo its buckets, or StringToHashBucketFast. */
SPRAT_API uint64_t sprat_string_hash(sprat_string text, int32_t fast);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
