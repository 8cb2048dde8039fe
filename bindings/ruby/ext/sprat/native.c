#include "native.h"

RUBY_FUNC_EXPORTED void Init_native(void) {
  const VALUE sprat = rb_define_module("Sprat");
  rb_define_const(sprat, "VERSION", rb_obj_freeze(rb_utf8_str_new_cstr(sprat_version())));
  const VALUE native = rb_define_module_under(sprat, "Native");
  const VALUE model_class = define_model(native);
  define_run(sprat, model_class);
  define_facts(native, model_class);
  define_tensor(sprat);
}
