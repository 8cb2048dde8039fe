/* Sprat's binary interface. C99.
 *
 * Rules that hold for every call:
 * - A call that can fail returns a status. After a failure, sprat_last_error() names the cause
 *   and the call's results are untouched. Nothing throws or aborts.
 * - Text is UTF-8 and ends with a zero byte.
 * - An options struct starts with its own size so that it can grow. Start from its _INIT macro:
 *   zero is every field's default. A null pointer stands for all the defaults.
 * - Each handle has one _free function, which accepts null. Handles may be freed in any order. */
#ifndef SPRAT_SPRAT_H
#define SPRAT_SPRAT_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C. */
#include <stddef.h>
#include <stdint.h>

#define SPRAT_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef enum sprat_status {
  SPRAT_OK = 0,
  SPRAT_MODEL_ERROR = 1,   /* the model is unreadable, invalid or unsupported */
  SPRAT_INPUT_ERROR = 2,   /* an input does not fit the model */
  SPRAT_DEVICE_ERROR = 3,  /* a device cannot be used */
  SPRAT_LIMIT_ERROR = 4,   /* the job needs more memory than allowed, or passes a stated limit */
  SPRAT_CANCELLED = 5,     /* the run timed out or was interrupted */
  SPRAT_USAGE_ERROR = 6,   /* a null pointer, an index out of range or a bad option */
  SPRAT_INTERNAL_ERROR = 7 /* a fault in Sprat */
} sprat_status;

/* The calling thread's last failure. Valid until that thread's next failure. */
SPRAT_API const char* sprat_last_error(void);

/* The library's version, as "major.minor.patch". */
SPRAT_API const char* sprat_version(void);

/* Frees a report returned through a char** argument. */
SPRAT_API void sprat_text_free(char* text);

/* Takes the memory of all later tensors, in the whole process, from `acquire`, which returns null
 * if it has none, and gives it to `release`. Two nulls go back to the system's memory. */
SPRAT_API sprat_status sprat_set_allocator(void* (*acquire)(size_t alignment, size_t bytes),
                                           void (*release)(void* memory));

/* ---- Values ---- */

/* Element types, numbered as in ONNX. */
typedef int32_t sprat_dtype;
enum {
  SPRAT_UNDEFINED = 0,
  SPRAT_FLOAT32 = 1,
  SPRAT_UINT8 = 2,
  SPRAT_INT8 = 3,
  SPRAT_UINT16 = 4,
  SPRAT_INT16 = 5,
  SPRAT_INT32 = 6,
  SPRAT_INT64 = 7,
  SPRAT_STRING = 8,
  SPRAT_BOOL = 9,
  SPRAT_FLOAT16 = 10,
  SPRAT_FLOAT64 = 11,
  SPRAT_UINT32 = 12,
  SPRAT_UINT64 = 13,
  SPRAT_COMPLEX64 = 14,
  SPRAT_COMPLEX128 = 15,
  SPRAT_BFLOAT16 = 16,
  SPRAT_FLOAT8_E4M3FN = 17,
  SPRAT_FLOAT8_E4M3FNUZ = 18,
  SPRAT_FLOAT8_E5M2 = 19,
  SPRAT_FLOAT8_E5M2FNUZ = 20,
  SPRAT_UINT4 = 21,
  SPRAT_INT4 = 22,
  SPRAT_FLOAT4_E2M1 = 23,
  SPRAT_FLOAT8_E8M0 = 24,
  SPRAT_UINT2 = 25,
  SPRAT_INT2 = 26,
  SPRAT_FLOAT6_E2M3 = 27,
  SPRAT_FLOAT6_E3M2 = 28
};

/* An element of a string tensor. Unlike other text, it need not end with a zero byte. */
typedef struct sprat_string {
  const char* data;
  size_t size;
} sprat_string;

/* NumPy's name for the type, such as "float32"; "unknown" for a number that is not a type. */
SPRAT_API const char* sprat_dtype_name(sprat_dtype dtype);

/* Bytes in one element; 0 for an unknown type. A type narrower than a byte takes a whole one. */
SPRAT_API size_t sprat_dtype_size(sprat_dtype dtype);

typedef enum sprat_kind {
  SPRAT_TENSOR = 0,
  SPRAT_SEQUENCE = 1,
  SPRAT_MAP = 2,
  SPRAT_OPTIONAL = 3,
  SPRAT_TABLE = 4 /* only ever an input of a forest */
} sprat_kind;

/* An input or a result of a run. */
typedef struct sprat_value sprat_value;

/* Makes a value that refers to the caller's elements, which must outlive it. `byte_strides` has
 * one entry per axis, of any sign, or is null for row-major order. Sprat never writes to `data`. */
SPRAT_API sprat_status sprat_tensor_wrap(sprat_dtype dtype, size_t rank, const int64_t* shape,
                                         const int64_t* byte_strides, const void* data,
                                         sprat_value** value);

/* The same for memory that a run may write a result to. */
SPRAT_API sprat_status sprat_tensor_wrap_writable(sprat_dtype dtype, size_t rank,
                                                  const int64_t* shape, const int64_t* byte_strides,
                                                  void* data, sprat_value** value);

/* Reads a tensor. Any result pointer may be null. `shape` and `data` live as long as the value.
 * The elements of a run's result are in row-major order, and are the caller's to change. */
SPRAT_API sprat_status sprat_tensor_get(const sprat_value* value, sprat_dtype* dtype, size_t* rank,
                                        const int64_t** shape, void** data);

/* Makes a row-major copy of a tensor of numbers in another type, as ONNX's Cast does. This reads
 * any numeric result as float32, for instance. */
SPRAT_API sprat_status sprat_tensor_cast(const sprat_value* value, sprat_dtype dtype,
                                         sprat_value** copy);

/* Wraps elements in the memory of a CUDA device, such as "cuda:0". A run reads them after all that
 * has been queued on CUDA's legacy default stream; work on other streams must be done. */
SPRAT_API sprat_status sprat_tensor_wrap_device(const char* device, sprat_dtype dtype, size_t rank,
                                                const int64_t* shape, const int64_t* byte_strides,
                                                const void* data, sprat_value** value);

/* Where a tensor's elements are: "cpu", or a name such as "cuda:0". Lives as long as the value. */
SPRAT_API sprat_status sprat_tensor_get_device(const sprat_value* value, const char** device);

/* Makes a value of other values: a sequence of any number, an optional of none or one, or a map
 * of two, which are a vector of keys and a vector of their values. The items may then be freed,
 * but elements that they wrap must outlive the new value too. */
SPRAT_API sprat_status sprat_value_compose(sprat_kind kind, const sprat_value* const* items,
                                           size_t count, sprat_value** value);

/* A value's kind, and its number of items, which is 0 for a tensor. Either pointer may be null. */
SPRAT_API sprat_status sprat_value_get_kind(const sprat_value* value, sprat_kind* kind,
                                            size_t* count);

/* Makes a new handle for one item. It shares its elements with `value`, and may outlive it. */
SPRAT_API sprat_status sprat_value_get_item(const sprat_value* value, size_t index,
                                            sprat_value** item);

/* A quicker way to read a sequence of maps that all have the same keys, as a classifier gives: new
 * handles for the vector of keys, and for a matrix with each map's values as a row. Both are null
 * if the value is not held that way; its items can be read in any case. */
SPRAT_API sprat_status sprat_value_get_maps(const sprat_value* value, sprat_value** keys,
                                            sprat_value** values);

SPRAT_API void sprat_value_free(sprat_value* value);

/* ---- Tables ---- */

/* A forest takes its rows as a tensor of any type and layout, or as one of the values below. Their
 * columns are matched to the model's features by name where both have names, and otherwise by
 * position. A null is a missing value. Nothing is copied. */
struct ArrowSchema;
struct ArrowArray;
struct ArrowArrayStream;

/* Makes a table of a record batch in the Arrow C Data Interface. Both structs stay the caller's,
 * and `batch` must outlive the value. */
SPRAT_API sprat_status sprat_table_wrap(const struct ArrowSchema* schema,
                                        const struct ArrowArray* batch, sprat_value** value);

/* Makes a table of all a stream's batches, which the value then owns. Releases the stream, even if
 * the call fails. */
SPRAT_API sprat_status sprat_table_read_stream(struct ArrowArrayStream* stream,
                                               sprat_value** value);

typedef struct sprat_column {
  const char* name;          /* null in every column, for rows that are read as a tensor's are */
  const sprat_value* values; /* a vector of numbers or strings; null if no model can read them */

  /* If not null, a vector of numbers or strings. `values` are places in it, or negative for null.
   */
  const sprat_value* dictionary;

  /* Nonzero if those places are also the codes of the categories, as in pandas' categorical type.
   * A model that has no names for its categories then takes them so. */
  int32_t has_codes;
} sprat_column;

/* Makes a table of vectors. These may then be freed, but their elements must outlive the value. */
SPRAT_API sprat_status sprat_table_compose(int64_t rows, const sprat_column* columns, size_t count,
                                           sprat_value** value);

/* Likewise, a matrix of compressed sparse rows: SciPy's indptr, indices and data. An entry that it
 * lacks means what it does to the library that trained the model. */
SPRAT_API sprat_status sprat_sparse_compose(int64_t columns, const sprat_value* row_starts,
                                            const sprat_value* entry_columns,
                                            const sprat_value* entries, sprat_value** value);

/* ---- Sources ---- */

/* A model file, opened once. It can be inspected, and made into any number of models. */
typedef struct sprat_source sprat_source;

typedef struct sprat_source_options {
  size_t struct_size;
  const char* external_data;   /* folder of the external weights; default: beside the file */
  int32_t allow_native_code;   /* nonzero lets a model that is a shared library be opened and run */
  int32_t hexagon_debug_level; /* 0 to 100; above 0, the DSP's log goes to standard error */
} sprat_source_options;
#define SPRAT_SOURCE_OPTIONS_INIT \
  { sizeof(sprat_source_options), NULL, 0, 0 }

/* Opens a file, a folder or a .tar.gz of one. The files must stay as they are until the source is
 * freed. Models do not need them afterwards. */
SPRAT_API sprat_status sprat_source_open(const char* path, const sprat_source_options* options,
                                         sprat_source** source);

/* The bytes are not copied, and must outlive the source. Models do not need them afterwards. */
SPRAT_API sprat_status sprat_source_open_bytes(const void* bytes, size_t size,
                                               const sprat_source_options* options,
                                               sprat_source** source);

/* One of a model's files, or a folder of them. */
typedef struct sprat_part {
  const char* name;  /* such as "model.params", whose ending gives its role; null for the path's */
  const char* path;  /* null for a file in memory: */
  const void* bytes; /* not copied, and must outlive the source */
  size_t size;
} sprat_part;

/* Opens the parts as if they were one folder. */
SPRAT_API sprat_status sprat_source_open_parts(const sprat_part* parts, size_t count,
                                               const sprat_source_options* options,
                                               sprat_source** source);

/* Describes the file without preparing it, even if it cannot be run. The report is JSON:
 *   {"format": "onnx", "producer": "...", "opsets": {"ai.onnx": 17},
 *    "inputs": [{"name": "x", "kind": "tensor", "dtype": "float32", "shape": ["batch", 3, null]}],
 *    "outputs": [...], "metadata": {"key": "value"}, "operators": {"Conv": 20},
 *    "tensors": ["name", ...], "parameters": 11689512, "weight_bytes": 46758048,
 *    "external_data": ["weights.bin"], "unsupported": ["operator Foo (2 nodes)", ...],
 *    "header": {"doc_string": "..."}}
 * "shape" is null where the file gives no rank. Other kinds have an "element", as in sprat_spec.
 * A forest's report also has this, in which "names" is "given", "default" or "none", a feature is a
 * "number", a "category" or "hashed", and "features" may be empty if all are nameless numbers:
 *   "forest": {"objective": "binary", "trees": 100, "leaves": 3100, "depth": 12, "names": "given",
 *              "features": [{"name": "city", "kind": "category", "categories": ["Oslo"]}],
 *              "new_categories": "taken" or "refused"} */
SPRAT_API sprat_status sprat_source_inspect(const sprat_source* source, char** json);

/* Just that report's list "external_data", which takes less time. */
SPRAT_API sprat_status sprat_source_external_data(const sprat_source* source, char** json);

SPRAT_API void sprat_source_free(sprat_source* source);

/* ---- Devices ---- */

/* What this machine can use and, for the rest, why not. Starts the GPUs' drivers. JSON:
 *   {"devices": [{"name": "cuda:0", "available": true, "description": "NVIDIA H100",
 *                 "memory_bytes": 85017493504, "reason": ""}]} */
SPRAT_API sprat_status sprat_devices(char** json);

/* The same for one kind, such as "cuda". It starts no other kind's driver. */
SPRAT_API sprat_status sprat_devices_of_kind(const char* kind, char** json);

/* Names a folder in which pip has put libraries that a device or a model needs, such as
 * site-packages/nvidia or site-packages/tvm. Those beside this library and in the active virtual
 * environment are known already. */
SPRAT_API sprat_status sprat_add_package_folder(const char* folder);

/* ---- Models ---- */

/* A model ready to run. Any number of threads may use one at once. */
typedef struct sprat_model sprat_model;

/* The sizes that an axis may have. They are equal for a fixed size. Warm-up and tuning use `opt`.
 */
typedef struct sprat_range {
  int64_t min;
  int64_t opt;
  int64_t max;
} sprat_range;
#define SPRAT_ANY_SIZE \
  { -1, -1, -1 }

/* One range for each axis of an input; SPRAT_ANY_SIZE leaves an axis as the file declares it. */
typedef struct sprat_shape {
  const char* name;
  size_t rank;
  const sprat_range* axes;
} sprat_shape;

typedef struct sprat_model_options {
  size_t struct_size;
  uint64_t memory_limit; /* bytes; default: the memory that this process may use */
  int32_t threads;       /* the most that one run uses; default: the CPUs this process may use */
  int32_t plain;         /* nonzero runs every node as written, on its plain implementation */
  const char* device;    /* "cpu", "cuda:1", or several to try in order, as "cuda,opencl,cpu" */
  const char* precision; /* the lowest that a GPU may use: "fp32", "fp16" or "int8" */
  const char* cache;     /* folder for compiled kernels, or "" for none; default: the user's own */
  const char* const* outputs; /* any of the file's tensors; work that none needs is dropped */
  size_t output_count;        /* default: the file's own outputs */
  const sprat_shape* shapes;  /* an input outside its ranges is refused */
  size_t shape_count;
  int64_t warmup;          /* dry runs at the `opt` sizes */
  const char* calibration; /* the file of an int8 calibration table, for TensorRT */
  double warmup_timeout;   /* these three stop each dry run, as in sprat_run_options */
  int (*interrupt)(void* context);
  void* interrupt_context;
} sprat_model_options;
#define SPRAT_MODEL_OPTIONS_INIT                                                                  \
  {                                                                                               \
    sizeof(sprat_model_options), 0, 0, 0, NULL, NULL, NULL, NULL, 0, NULL, 0, 0, NULL, 0.0, NULL, \
        NULL                                                                                      \
  }

SPRAT_API sprat_status sprat_model_create(const sprat_source* source,
                                          const sprat_model_options* options, sprat_model** model);

/* Opens the file, makes a model of it and closes it. */
SPRAT_API sprat_status sprat_model_load(const char* path, const sprat_model_options* options,
                                        sprat_model** model);

/* No run of the model may be in progress. Results of earlier runs stay valid. */
SPRAT_API void sprat_model_free(sprat_model* model);

/* What a model declares about one input or output. */
typedef struct sprat_spec {
  const char* name;
  sprat_kind kind;
  sprat_dtype dtype;                /* of a tensor's elements, or a map's keys */
  int64_t rank;                     /* -1 if the file does not say */
  const int64_t* shape;             /* per axis: the size, or -1 if it varies */
  const char* const* symbols;       /* per axis: the name of a size that varies, or null */
  const struct sprat_spec* element; /* the items or a map's values, with no name; or null */
  const sprat_range* ranges;        /* per axis: SPRAT_ANY_SIZE if nothing bounds it */
  int32_t unused;       /* nonzero for an input that no output needs: it is optional, and ignored */
  int32_t takes_tables; /* nonzero for a forest's input */
} sprat_spec;

/* Facts that are fixed at load. Later versions may add fields at the end. */
typedef struct sprat_model_info {
  const char* format; /* "onnx" */
  const char* device; /* "cpu", "cuda:0", "opencl:1" */
  int32_t threads;
  uint64_t memory_limit;
  size_t input_count;
  const sprat_spec* const* inputs;
  size_t output_count;
  const sprat_spec* const* outputs;
  size_t metadata_count;
  const char* const* metadata_keys;
  const char* const* metadata_values;
  size_t header_count; /* the format's own fields, such as "doc_string" */
  const char* const* header_keys;
  const char* const* header_values;
  size_t weight_count; /* for sprat_model_get_weight */
} sprat_model_info;

/* The result belongs to the model and lives as long as it does. */
SPRAT_API sprat_status sprat_model_get_info(const sprat_model* model,
                                            const sprat_model_info** info);

/* One of the parameters of a TVM graph-executor model; other models list none. The name and the
 * value belong to the model. Runs read these very elements, which may be changed between runs. */
SPRAT_API sprat_status sprat_model_get_weight(const sprat_model* model, size_t index,
                                              const char** name, const sprat_value** value);

/* All that does not run as the options asked, each with its reason. A run on new shapes may add to
 * it. A kind is "device", "precision", "node", "library" or "cache". JSON:
 *   {"fallbacks": [{"kind": "device", "name": "cuda", "reason": "..."}]} */
SPRAT_API sprat_status sprat_model_placement(const sprat_model* model, char** json);

/* Counters that change as the model runs, as JSON:
 *   {"programs_compiled": 2, "shapes_bound": 512, "memory_bytes": 1, "peak_memory_bytes": 1,
 *    "kernels_compiled": 0, "instruction_set": "avx2"} */
SPRAT_API sprat_status sprat_model_statistics(const sprat_model* model, char** json);

/* ---- Images ---- */

typedef struct sprat_image_options {
  size_t struct_size;
  int64_t height; /* to resize to; default: the input's own size, or else the picture's */
  int64_t width;
  int64_t shorter_side; /* in place of those two, to keep the proportions */
  const float* mean;    /* a level from 0 to 255 becomes (level - mean) * scale */
  size_t mean_count;    /* one for all the channels, or one for each in the model's order */
  const float* scale;
  size_t scale_count;
  const char* layout; /* "chw" or "hwc"; default: told from the input's shape */
  int64_t bgr;        /* nonzero puts blue first */
} sprat_image_options;
#define SPRAT_IMAGE_OPTIONS_INIT \
  { sizeof(sprat_image_options), 0, 0, 0, NULL, 0, NULL, 0, NULL, 0 }

/* Makes the value that an input takes from the bytes of a JPEG or PNG file; null names the first.
 * The picture is turned as its EXIF block says, laid on white, made grey for one channel, resized,
 * and cut to the input's size about its centre. A vector of uint8 takes the bytes as they are. */
SPRAT_API sprat_status sprat_model_read_image(const sprat_model* model, const char* input,
                                              const void* bytes, size_t size,
                                              const sprat_image_options* options,
                                              sprat_value** value);

/* The places of an image's axes in an input's shape; -1 for one that it lacks. */
typedef struct sprat_image_axes {
  int64_t batch;
  int64_t channels;
  int64_t height;
  int64_t width;
} sprat_image_axes;

/* Finds them as sprat_model_read_image does. `layout` is as in its options, and may be null. */
SPRAT_API sprat_status sprat_model_get_image_axes(const sprat_model* model, const char* input,
                                                  const char* layout, sprat_image_axes* axes);

/* ---- Running ---- */

/* A null name stands for the model's input at this entry's position. */
typedef struct sprat_input {
  const char* name;
  const sprat_value* value;
} sprat_input;

/* The caller's memory for an output: a value from sprat_tensor_wrap_writable, or an earlier result.
 * It has the output's type and shape, and overlaps no input or other buffer. Steps write a
 * row-major one directly. After a failure its elements may have changed. A null name is as above.
 */
typedef sprat_input sprat_buffer;

/* Seconds spent on checking and converting inputs, on the steps, and on handing over results. */
typedef struct sprat_times {
  double input;
  double run;
  double output;
} sprat_times;

typedef struct sprat_run_options {
  size_t struct_size;
  double timeout;                  /* seconds; default: none */
  int (*interrupt)(void* context); /* polled on the calling thread, every 20 ms or so; */
  void* interrupt_context;         /* the run stops once it returns nonzero */
  const char* const* outputs;      /* the outputs to return, one name per result; default: all */
  int64_t results_on_device;       /* nonzero leaves the results in a CUDA device's memory */
  const sprat_buffer* buffers;     /* such an output's result refers to its buffer */
  size_t buffer_count;
  sprat_times* times; /* receives the times of this call */
  int64_t threads;    /* the most that this run uses; default, and at most, the model's own */
} sprat_run_options;
#define SPRAT_RUN_OPTIONS_INIT \
  { sizeof(sprat_run_options), 0.0, NULL, NULL, NULL, 0, NULL, 0, NULL, 0 }

/* Runs the model and stores `result_count` new values, which belong to the caller.
 * A floating input is rounded to the model's floating type; any other conversion happens only
 * when no value changes. */
SPRAT_API sprat_status sprat_model_run(const sprat_model* model, const sprat_run_options* options,
                                       const sprat_input* inputs, size_t input_count,
                                       sprat_value** results, size_t result_count);

/* Inputs and buffers that are given once, for a loop that changes only their elements. If they are
 * row-major and of the model's types, and its sizes follow from their shapes, then from the second
 * run on nothing is allocated and neither is copied. One thread at a time may run a binding. */
typedef struct sprat_binding sprat_binding;

/* The values may then be freed, but elements that they wrap must outlive the binding. An output
 * with no buffer is dropped. */
SPRAT_API sprat_status sprat_binding_create(const sprat_model* model, const sprat_input* inputs,
                                            size_t input_count, const sprat_buffer* buffers,
                                            size_t buffer_count, sprat_binding** binding);

/* Of the options, `timeout`, `interrupt`, `times` and `threads` apply. */
SPRAT_API sprat_status sprat_binding_run(sprat_binding* binding, const sprat_run_options* options);

SPRAT_API void sprat_binding_free(sprat_binding* binding);

/* Runs the model once to warm up, and once more to time each step. The report is JSON:
 *   {"input_seconds": 1e-06, "run_seconds": 0.0013, "output_seconds": 1e-07,
 *    "steps": [{"operator": "ConvNhwc", "nodes": ["conv1", "relu"], "shape": [1, 112, 112, 64],
 *               "plain": false, "seconds": 0.0012}]} */
SPRAT_API sprat_status sprat_model_profile(const sprat_model* model,
                                           const sprat_run_options* options,
                                           const sprat_input* inputs, size_t input_count,
                                           char** json);

/* Runs `model` and `reference`, a plain model of the same source, and compares each tensor that
 * both compute. An error is the largest difference over the reference's largest magnitude, and is
 * null where shapes, NaNs or infinities differ. The report is JSON:
 *   {"agrees": false, "tolerance": 0.0001, "tensors_compared": 57,
 *    "outputs": [{"name": "y", "error": 0.3, "agrees": false}],
 *    "first_difference": {"operator": "Linear", "nodes": ["fc"], "tensor": "h", "error": 0.2}}
 * "agrees" is about the outputs; "first_difference" is null when they all agree. */
SPRAT_API sprat_status sprat_model_check(const sprat_model* model, const sprat_model* reference,
                                         const sprat_run_options* options,
                                         const sprat_input* inputs, size_t input_count,
                                         char** json);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#include "sprat/operators.h"

#endif
