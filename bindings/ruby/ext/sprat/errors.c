#include "native.h"

static const char* class_name(sprat_status status) {
  switch (status) {
    case SPRAT_MODEL_ERROR: return "ModelError";
    case SPRAT_INPUT_ERROR: return "InputError";
    case SPRAT_DEVICE_ERROR: return "DeviceError";
    case SPRAT_LIMIT_ERROR: return "LimitError";
    case SPRAT_CANCELLED: return "Cancelled";
    case SPRAT_USAGE_ERROR: return "UsageError";
    default: return "Error";
  }
}

VALUE sprat_constant(const char* name) {
  return rb_const_get_at(rb_const_get(rb_cObject, rb_intern("Sprat")), rb_intern(name));
}

void fail(sprat_status status, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const VALUE bytes = rb_enc_associate(rb_vsprintf(format, arguments), rb_utf8_encoding());
  va_end(arguments);
  const VALUE message = rb_funcall(bytes, rb_intern("scrub"), 0);
  rb_exc_raise(rb_exc_new_str(sprat_constant(class_name(status)), message));
}

void check(sprat_status status) {
  if (status != SPRAT_OK) fail(status, "%s", sprat_last_error());
}
