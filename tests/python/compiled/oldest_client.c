/* Uses DLR as its first Python wrapper did: all is float32, and an output's size is read when the
 * model is made, and again only for a forest. Each buffer is exactly as large as that.
 *
 *   oldest_client MODEL RANK SIZE...
 *
 * runs on the elements 0, 1/8, 2/8, ... and prints the first output. More shapes give more runs. */
#include <dlr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static DLRModelHandle model;

static void check(int status) {
  if (status == 0) return;
  fprintf(stderr, "%s\n", DLRGetLastError());
  DeleteDLRModel(&model);
  _Exit(3);
}

static int64_t read_output_size(void) {
  int64_t size = 0;
  int rank = 0;
  check(GetDLROutputSizeDim(&model, 0, &size, &rank));
  int64_t* shape = malloc(rank * sizeof(int64_t));
  check(GetDLROutputShape(&model, 0, shape));
  free(shape);
  return size > 0 ? size : 0;
}

int main(int count, char** words) {
  const char* backend = NULL;
  const char* name = NULL;
  check(CreateDLRModel(&model, words[1], 1, 0));
  check(GetDLRBackend(&model, &backend));
  check(GetDLRInputName(&model, 0, &name));
  int64_t output_size = read_output_size();

  for (int word = 2; word < count;) {
    const int rank = atoi(words[word++]);
    int64_t shape[8];
    int64_t size = 1;
    for (int axis = 0; axis < rank; ++axis) size *= shape[axis] = atoi(words[word++]);
    float* input = malloc(size * sizeof(float));
    for (int64_t i = 0; i < size; ++i) input[i] = (float)i / 8;
    check(SetDLRInput(&model, name, shape, input, rank));
    free(input);
    if (strcmp(backend, "treelite") == 0) output_size = read_output_size();

    check(RunDLRModel(&model));
    float* output = malloc(output_size * sizeof(float));
    check(GetDLROutput(&model, 0, output));
    for (int64_t i = 0; i < output_size; ++i) printf("%.9g ", output[i]);
    printf("\n");
    fflush(stdout);
    free(output);
  }
  check(DeleteDLRModel(&model));
  return 0;
}
