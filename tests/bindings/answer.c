/* Answers the shared cases from C; see README.md. What it reads is never freed. */
#include <sprat/sprat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* const kKinds[] = {"tensor", "sequence", "map", "optional", "table"};
static const char* const kErrors[] = {"",      "Model",     "Input", "Device",
                                      "Limit", "Cancelled", "Usage", "Internal"};

static char* word(void) {
  char* text = NULL;
  if (scanf("%ms", &text) != 1) exit(0);
  return text;
}

static int64_t number(void) { return atoll(word()); }

static void require(sprat_status status) {
  if (status == SPRAT_OK) return;
  fprintf(stderr, "%s\n", sprat_last_error());
  exit(1);
}

static sprat_string read_bytes(void) {
  const char* digits = word() + 1;
  const size_t size = strlen(digits) / 2;
  unsigned char* bytes = malloc(size + 1);
  for (size_t i = 0; i < size; ++i) {
    bytes[i] = strtol((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
  }
  return (sprat_string){(const char*)bytes, size};
}

static const char** read_names(size_t* count) {
  *count = number();
  const char** names = *count > 0 ? calloc(*count, sizeof(char*)) : NULL;
  for (size_t i = 0; i < *count; ++i) names[i] = word();
  return names;
}

static sprat_value* read_tensor(void) {
  const char* name = word();
  sprat_dtype dtype = 1;
  while (strcmp(sprat_dtype_name(dtype), name) != 0) ++dtype;
  int64_t shape[32];
  size_t count = 1;
  const size_t rank = number();
  for (size_t axis = 0; axis < rank; ++axis) count *= shape[axis] = number();
  sprat_string* texts = dtype == SPRAT_STRING ? calloc(count + 1, sizeof(sprat_string)) : NULL;
  for (size_t i = 0; texts != NULL && i < count; ++i) texts[i] = read_bytes();
  const void* data = texts != NULL ? (const void*)texts : read_bytes().data;
  sprat_value* value = NULL;
  require(sprat_tensor_wrap(dtype, rank, shape, NULL, data, &value));
  return value;
}

static sprat_value* read_value(void) {
  const char* name = word();
  sprat_kind kind = SPRAT_TENSOR;
  while (strcmp(kKinds[kind], name) != 0) ++kind;
  if (kind == SPRAT_TENSOR) return read_tensor();
  const int64_t rows = kind == SPRAT_TABLE ? number() : 0;
  const size_t count = number();
  sprat_column* columns = calloc(count + 1, sizeof(sprat_column));
  const sprat_value** items = calloc(count + 1, sizeof(void*));
  for (size_t i = 0; i < count; ++i) {
    if (kind == SPRAT_TABLE) columns[i].name = word();
    columns[i].values = items[i] = read_value();
  }
  sprat_value* value = NULL;
  require(kind == SPRAT_TABLE ? sprat_table_compose(rows, columns, count, &value)
                              : sprat_value_compose(kind, items, count, &value));
  return value;
}

static void print_bytes(const char* bytes, size_t size) {
  printf(" x");
  for (size_t i = 0; i < size; ++i) printf("%02x", (unsigned char)bytes[i]);
}

static void print_tensor(const sprat_value* value) {
  sprat_dtype dtype = 0;
  size_t rank = 0, count = 1;
  const int64_t* shape = NULL;
  void* data = NULL;
  require(sprat_tensor_get(value, &dtype, &rank, &shape, &data));
  printf(" tensor %s %zu", sprat_dtype_name(dtype), rank);
  for (size_t axis = 0; axis < rank; count *= shape[axis++]) printf(" %zu", (size_t)shape[axis]);
  if (dtype != SPRAT_STRING) print_bytes(data, count * sprat_dtype_size(dtype));
  const sprat_string* texts = data;
  for (size_t i = 0; dtype == SPRAT_STRING && i < count; ++i)
    print_bytes(texts[i].data, texts[i].size);
}

/* An optional that has a value is shown as that value, as Python and Ruby give it. */
static void print_value(sprat_value* value) {
  sprat_kind kind = SPRAT_TENSOR;
  size_t count = 0;
  require(sprat_value_get_kind(value, &kind, &count));
  if (kind == SPRAT_TENSOR) {
    print_tensor(value);
  } else if (kind != SPRAT_OPTIONAL || count == 0) {
    printf(" %s %zu", kKinds[kind], count);
  }
  for (size_t i = 0; i < count; ++i) {
    sprat_value* item = NULL;
    require(sprat_value_get_item(value, i, &item));
    print_value(item);
  }
  sprat_value_free(value);
}

static sprat_model_options read_model_options(void) {
  sprat_model_options options = SPRAT_MODEL_OPTIONS_INIT;
  options.device = word();
  options.memory_limit = number();
  options.outputs = read_names(&options.output_count);
  options.shape_count = number();
  sprat_shape* shapes = calloc(options.shape_count + 1, sizeof(sprat_shape));
  for (size_t i = 0; i < options.shape_count; ++i) {
    shapes[i].name = word();
    shapes[i].rank = number();
    sprat_range* axes = calloc(shapes[i].rank + 1, sizeof(sprat_range));
    for (sprat_range* axis = axes; axis < axes + shapes[i].rank; ++axis) {
      axis->min = number();
      axis->opt = number();
      axis->max = number();
    }
    shapes[i].axes = axes;
  }
  options.shapes = shapes;
  return options;
}

static sprat_status answer(sprat_model** model) {
  const char* path = word();
  const sprat_model_options options = read_model_options();
  sprat_run_options run = SPRAT_RUN_OPTIONS_INIT;
  run.timeout = atof(word());
  size_t count = 0;
  run.outputs = read_names(&count);
  const size_t input_count = number();
  sprat_input* inputs = calloc(input_count + 1, sizeof(sprat_input));
  for (size_t i = 0; i < input_count; ++i) {
    inputs[i].name = word();
    inputs[i].value = read_value();
  }

  sprat_status status = sprat_model_load(path, &options, model);
  if (status != SPRAT_OK) return status;
  const sprat_model_info* info = NULL;
  require(sprat_model_get_info(*model, &info));
  if (count == 0) count = info->output_count;
  sprat_value** results = calloc(count, sizeof(void*));
  status = sprat_model_run(*model, &run, inputs, input_count, results, count);
  if (status != SPRAT_OK) return status;
  printf("ok");
  for (size_t i = 0; i < count; ++i) {
    printf(" %s", run.outputs != NULL ? run.outputs[i] : info->outputs[i]->name);
    print_value(results[i]);
  }
  return SPRAT_OK;
}

int main(void) {
  for (;;) {
    sprat_model* model = NULL;
    const sprat_status status = answer(&model);
    if (status != SPRAT_OK) {
      printf("error %s", kErrors[status]);
      print_bytes(sprat_last_error(), strlen(sprat_last_error()));
    }
    printf("\n");
    sprat_model_free(model);
  }
}
