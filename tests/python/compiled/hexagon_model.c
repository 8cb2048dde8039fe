/* The six functions of a Hexagon model library, computed on the CPU: output = 2 * input reversed.
 * Macros choose its faults and its element type. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef ELEMENT
#define ELEMENT uint8_t
#endif
#ifndef OUTPUTS
#define OUTPUTS 1
#endif
#ifndef INIT_STATUS
#define INIT_STATUS 0
#endif

enum { kCount = 6, kGraph = 7 };
static ELEMENT input_buffer[kCount];
static ELEMENT output_buffer[kCount];
static int input_shape[] = {2, 3};
static int output_shape[] = {kCount};
static char log_text[4096];

/* Lets a test see what has run. */
static void note(const char* event, const char* detail) {
  const char* path = getenv("HEXAGON_EVENTS");
  FILE* file = path != NULL ? fopen(path, "a") : NULL;
  if (file == NULL) return;
  fprintf(file, "%s %s\n", event, detail != NULL ? detail : "-");
  fclose(file);
}

__attribute__((constructor)) static void opened(void) { note("open", getenv("ADSP_LIBRARY_PATH")); }

int dlr_hexagon_model_init(int* graph_id, uint8_t** input, uint8_t** output, int debug_level) {
  snprintf(log_text, sizeof(log_text), "%s at level %d\n",
           INIT_STATUS != 0 ? "the DSP is asleep" : "ready", debug_level);
  if (INIT_STATUS != 0) return INIT_STATUS;
  *graph_id = kGraph;
  *input = (uint8_t*)input_buffer;
  *output = (uint8_t*)output_buffer;
  return 0;
}

int dlr_hexagon_model_exec(int graph_id, uint8_t* input, uint8_t* output) {
  const volatile ELEMENT* from = (ELEMENT*)input;
  if (graph_id != kGraph || from[0] == 99) {
    snprintf(log_text, sizeof(log_text), "node 3 overflowed");
    return 5;
  }
  for (int repeat = 0; repeat < 1000; ++repeat) { /* Long enough for two runs to meet. */
    for (int i = 0; i < kCount; ++i) ((ELEMENT*)output)[i] = 2 * from[kCount - 1 - i];
  }
  return 0;
}

void dlr_hexagon_model_close(int graph_id) {
  note("close", graph_id == kGraph ? "graph" : "nothing");
}

#ifndef NO_LOG
int dlr_hexagon_nn_getlog(int graph_id, unsigned char* buffer, int size) {
  (void)graph_id;
  snprintf((char*)buffer, size, "%s", log_text);
  return 0;
}
#endif

int dlr_hexagon_input_spec(int id, char** name, int* rank, int** shape, int* elements, int* bytes) {
  *name = "image";
  *rank = 2;
  *shape = input_shape;
  *elements = kCount;
  *bytes = sizeof(input_buffer);
  return id == 0 ? 0 : -1;
}

int dlr_hexagon_output_spec(int id, char** name, int* rank, int** shape, int* elements,
                            int* bytes) {
  *name = id == 0 ? "scores" : "boxes";
  *rank = 1;
  *shape = output_shape;
  *elements = kCount;
  *bytes = sizeof(output_buffer);
  return id < OUTPUTS ? 0 : -1;
}
