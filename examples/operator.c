/* A plug-in of one operator: Scale multiplies a float32 tensor by its attribute "by".
 *
 *   cc -shared -fPIC operator.c -o scale.so $(pkg-config --cflags --libs sprat)
 *   sprat run --ops scale.so model.onnx x.npy */
#include <sprat/sprat.h>

static sprat_status scale(void* state, const sprat_node* node, sprat_call* call) {
  sprat_operand by, x;
  void* y = NULL;
  sprat_status status = sprat_node_get_attribute(node, "by", SPRAT_FLOAT32, &by);
  if (!status && by.count != 1) status = sprat_fail(SPRAT_MODEL_ERROR, "\"by\" must be one number");
  if (!status) status = sprat_call_get_input(call, 0, &x);
  if (!status) status = sprat_call_make_output(call, 0, SPRAT_FLOAT32, x.rank, x.shape, &y);
  for (size_t i = 0; !status && i < x.count; ++i) {
    ((float*)y)[i] = ((const float*)x.data)[i] * *(const float*)by.data;
  }
  (void)state;
  return status;
}

static sprat_status same_shape(void* state, const sprat_node* node, sprat_shapes* shapes) {
  (void)state, (void)node;
  return sprat_shapes_copy(shapes, 0, 0);
}

sprat_status sprat_plugin_init(void) {
  const sprat_dtype floats[] = {SPRAT_FLOAT32};
  sprat_operator op = SPRAT_OPERATOR_INIT;
  op.name = "Scale";
  op.input_count = op.output_count = 1;
  op.input_types = op.output_types = floats;
  op.attributes = "by";
  op.compute = scale;
  op.shape_rule = same_shape;
  return sprat_operator_register(&op);
}
