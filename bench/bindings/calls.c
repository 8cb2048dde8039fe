/* calls MODEL SIZE...: see Caller in programs.py. The input is wrapped once, outside the loop. */
#include <sprat/sprat.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(int argc, char** argv) {
  int64_t shape[32];
  size_t rank = 0, count = 1;
  for (; (int)rank + 2 < argc && rank < 32; ++rank) count *= shape[rank] = atol(argv[rank + 2]);
  float* x = malloc(count * sizeof(float));
  for (size_t i = 0; i < count; ++i) x[i] = 0.5F;

  sprat_model_options options = SPRAT_MODEL_OPTIONS_INIT;
  options.threads = 1;
  sprat_model* model = NULL;
  sprat_value* input = NULL;
  if (sprat_model_load(argv[1], &options, &model) ||
      sprat_tensor_wrap(SPRAT_FLOAT32, rank, shape, NULL, x, &input)) {
    fprintf(stderr, "%s\n", sprat_last_error());
    return 1;
  }
  for (long calls = 0; scanf("%ld", &calls) == 1; fflush(stdout)) {
    long failures = 0;
    const double start = now();
    for (long i = 0; i < calls; ++i) {
      sprat_value* output = NULL;
      failures += sprat_model_run(model, NULL, &(sprat_input){"x", input}, 1, &output, 1) != 0;
      sprat_value_free(output);
    }
    printf("%.9f %ld\n", now() - start, failures);
  }
  sprat_value_free(input);
  sprat_model_free(model);
  free(x);
  return 0;
}
