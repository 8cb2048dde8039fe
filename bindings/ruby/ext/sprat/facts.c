/* What a model and the machine say about themselves. */
#include "native.h"

static void set(VALUE hash, const char* key, VALUE value) {
  rb_hash_aset(hash, ID2SYM(rb_intern(key)), value);
}

static VALUE to_text(const char* text) { return text != NULL ? rb_utf8_str_new_cstr(text) : Qnil; }

/* The keys are those of a spec in the report of sprat_source_inspect, and two more. */
static VALUE describe_spec(const sprat_spec* spec) {
  static const char* const kKinds[] = {"tensor", "sequence", "map", "optional"};
  const VALUE shape = spec->rank >= 0 ? rb_ary_new() : Qnil;
  const VALUE ranges = spec->rank >= 0 ? rb_ary_new() : Qnil;
  for (int64_t axis = 0; axis < spec->rank; ++axis) {
    const int64_t size = spec->shape[axis];
    const sprat_range range = spec->ranges[axis];
    rb_ary_push(shape, size >= 0 ? LL2NUM(size) : to_text(spec->symbols[axis]));
    rb_ary_push(ranges, range.min < 0 ? Qnil
                                      : rb_ary_new_from_args(3, LL2NUM(range.min),
                                                             LL2NUM(range.opt), LL2NUM(range.max)));
  }
  const VALUE hash = rb_hash_new();
  set(hash, "name", to_text(spec->name));
  set(hash, "kind", to_text(kKinds[spec->kind]));
  set(hash, "dtype", to_text(sprat_dtype_name(spec->dtype)));
  set(hash, "shape", shape);
  set(hash, "element", spec->element != NULL ? describe_spec(spec->element) : Qnil);
  set(hash, "ranges", ranges);
  set(hash, "unused", spec->unused ? Qtrue : Qfalse);
  return hash;
}

static VALUE describe_specs(const sprat_spec* const* specs, size_t count) {
  const VALUE list = rb_ary_new();
  for (size_t i = 0; i < count; ++i) rb_ary_push(list, describe_spec(specs[i]));
  return list;
}

static VALUE to_hash(const char* const* keys, const char* const* values, size_t count) {
  const VALUE hash = rb_hash_new();
  for (size_t i = 0; i < count; ++i) rb_hash_aset(hash, to_text(keys[i]), to_text(values[i]));
  return hash;
}

static VALUE get_facts(Scope* scope, const VALUE* self) {
  const sprat_model_info* info = borrow_model(scope, *self)->info;
  const VALUE facts = rb_hash_new();
  set(facts, "format", to_text(info->format));
  set(facts, "device", to_text(info->device));
  set(facts, "threads", INT2NUM(info->threads));
  set(facts, "memory_limit", ULL2NUM(info->memory_limit));
  set(facts, "inputs", describe_specs(info->inputs, info->input_count));
  set(facts, "outputs", describe_specs(info->outputs, info->output_count));
  set(facts, "metadata", to_hash(info->metadata_keys, info->metadata_values, info->metadata_count));
  set(facts, "header", to_hash(info->header_keys, info->header_values, info->header_count));
  return facts;
}

static VALUE get_placement(Scope* scope, const VALUE* self) {
  char** report = scope_report(scope);
  check(sprat_model_placement(borrow_model(scope, *self)->handle, report));
  return to_text(*report);
}

static VALUE get_statistics(Scope* scope, const VALUE* self) {
  char** report = scope_report(scope);
  check(sprat_model_statistics(borrow_model(scope, *self)->handle, report));
  return to_text(*report);
}

static sprat_status list_devices(void* report) { return sprat_devices(report); }

static VALUE get_devices(Scope* scope, const VALUE* self) {
  (void)self;
  char** report = scope_report(scope);
  without_gvl(scope, list_devices, report, NULL);
  return to_text(*report);
}

static VALUE model_facts(VALUE self) { return with_scope(get_facts, &self); }
static VALUE model_placement(VALUE self) { return with_scope(get_placement, &self); }
static VALUE model_statistics(VALUE self) { return with_scope(get_statistics, &self); }
static VALUE native_devices(VALUE self) { return with_scope(get_devices, &self); }

void define_facts(VALUE native, VALUE model_class) {
  rb_define_method(model_class, "facts", model_facts, 0);
  rb_define_method(model_class, "placement", model_placement, 0);
  rb_define_method(model_class, "statistics", model_statistics, 0);
  rb_define_singleton_method(native, "devices", native_devices, 0);
}
