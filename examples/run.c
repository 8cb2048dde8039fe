#include <sprat/sprat.h>
#include <stdio.h>

int main(int argc, char** argv) { /* Takes a model from float32 [1, 4] to float32 [1, 2]. */
  const float row[] = {1, 2, 3, 4};
  const int64_t shape[] = {1, 4};
  sprat_model* model = NULL;
  sprat_value *input = NULL, *output = NULL;
  void* data = NULL;
  int failed = sprat_model_load(argc > 1 ? argv[1] : "model.onnx", NULL, &model) ||
               sprat_tensor_wrap(SPRAT_FLOAT32, 2, shape, NULL, row, &input) ||
               sprat_model_run(model, NULL, &(sprat_input){NULL, input}, 1, &output, 1) ||
               sprat_tensor_get(output, NULL, NULL, NULL, &data);
  if (failed) fprintf(stderr, "%s\n", sprat_last_error());
  if (!failed) printf("%g %g\n", ((float*)data)[0], ((float*)data)[1]);
  sprat_value_free(output);
  sprat_value_free(input);
  sprat_model_free(model);
  return failed;
}
