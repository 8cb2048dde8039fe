/* Sprat::Native::Model's life: opening a source, loading and closing. Sprat::Source and
 * Sprat::Options have checked the Hashes that come here. */
#include "native.h"

static void mark_model(void* data) { rb_gc_mark(((Model*)data)->output_names); }

static void free_model(void* data) {
  sprat_model_free(((Model*)data)->handle);
  xfree(data);
}

static const rb_data_type_t kModelType = {.wrap_struct_name = "Sprat::Native::Model",
                                          .function = {.dmark = mark_model, .dfree = free_model}};

static void free_if_done(Model* model) {
  if (!model->is_closed || model->users > 0) return;
  sprat_model_free(model->handle);
  model->handle = NULL;
}

static void give_back(void* resource) {
  Model* model = *(Model**)resource;
  --model->users;
  free_if_done(model);
}

Model* borrow_model(Scope* scope, VALUE self) {
  Model* model = rb_check_typeddata(self, &kModelType);
  if (model->is_closed) fail(SPRAT_USAGE_ERROR, "the model is closed");
  *(Model**)scope_resource(scope, sizeof(void*), give_back) = model;
  ++model->users;
  return model;
}

static VALUE model_close(VALUE self) {
  Model* model = rb_check_typeddata(self, &kModelType);
  model->is_closed = true;
  free_if_done(model);
  return Qnil;
}

static VALUE model_is_closed(VALUE self) {
  return ((Model*)rb_check_typeddata(self, &kModelType))->is_closed ? Qtrue : Qfalse;
}

static VALUE entry(VALUE hash, const char* key) {
  return rb_hash_aref(hash, ID2SYM(rb_intern(key)));
}

static const char* text_entry(Scope* scope, VALUE hash, const char* key) {
  const VALUE text = entry(hash, key);
  return NIL_P(text) ? NULL : scope_text(scope, text);
}

typedef struct Load {
  const char* path;
  Elements bytes;
  sprat_source_options source_options;
  sprat_model_options options;
  sprat_model** model; /* null to describe the source, in: */
  char** report;
} Load;

static Load source_of(Scope* scope, VALUE source) {
  Load load = {.path = text_entry(scope, source, "path"),
               .source_options = SPRAT_SOURCE_OPTIONS_INIT};
  if (load.path == NULL) {
    const VALUE bytes = entry(source, "bytes");
    scope_keep(scope, bytes);
    load.bytes = elements_of(value_in_tensor(bytes));
  }
  load.source_options.external_data = text_entry(scope, source, "external_data");
  load.source_options.allow_native_code = entry(source, "allow_native_code") == Qtrue;
  load.source_options.hexagon_debug_level = NUM2INT(entry(source, "hexagon_debug_level"));
  return load;
}

/* Each is [name, [[min, opt, max], ...]]. */
static const sprat_shape* to_shapes(Scope* scope, VALUE list) {
  sprat_shape* shapes = scope_array(scope, RARRAY_LEN(list), sizeof(sprat_shape));
  for (long i = 0; i < RARRAY_LEN(list); ++i) {
    const VALUE ranges = rb_ary_entry(RARRAY_AREF(list, i), 1);
    const long rank = RARRAY_LEN(ranges);
    sprat_range* axes = scope_array(scope, rank, sizeof(sprat_range));
    for (long axis = 0; axis < rank; ++axis) {
      const VALUE sizes = rb_ary_entry(ranges, axis);
      axes[axis] = (sprat_range){NUM2LL(rb_ary_entry(sizes, 0)), NUM2LL(rb_ary_entry(sizes, 1)),
                                 NUM2LL(rb_ary_entry(sizes, 2))};
    }
    shapes[i] = (sprat_shape){scope_text(scope, rb_ary_entry(RARRAY_AREF(list, i), 0)), rank, axes};
  }
  return shapes;
}

static sprat_model_options options_of(Scope* scope, VALUE hash) {
  sprat_model_options options = SPRAT_MODEL_OPTIONS_INIT;
  options.memory_limit = NUM2ULL(entry(hash, "memory_limit"));
  options.threads = NUM2INT(entry(hash, "threads"));
  options.plain = !RTEST(entry(hash, "optimize"));
  options.device = text_entry(scope, hash, "device");
  options.precision = text_entry(scope, hash, "precision");
  options.cache = text_entry(scope, hash, "cache");
  options.outputs = scope_texts(scope, entry(hash, "outputs"), &options.output_count);
  options.shapes = to_shapes(scope, entry(hash, "shapes"));
  options.shape_count = RARRAY_LEN(entry(hash, "shapes"));
  options.warmup = NUM2LL(entry(hash, "warmup"));
  options.calibration = text_entry(scope, hash, "calibration");
  return options;
}

static sprat_status do_load(void* job) {
  const Load* load = job;
  sprat_source* source = NULL;
  sprat_status status = load->path != NULL
                            ? sprat_source_open(load->path, &load->source_options, &source)
                            : sprat_source_open_bytes(load->bytes.data, load->bytes.count,
                                                      &load->source_options, &source);
  if (status != SPRAT_OK) return status;
  status = load->model != NULL ? sprat_model_create(source, &load->options, load->model)
                               : sprat_source_inspect(source, load->report);
  sprat_source_free(source);
  return status;
}

static void free_unclaimed(void* place) { sprat_model_free(*(sprat_model**)place); }

static VALUE load_model(Scope* scope, const VALUE* arguments) {
  Load load = source_of(scope, arguments[1]);
  load.options = options_of(scope, arguments[2]);
  load.model = scope_resource(scope, sizeof(void*), free_unclaimed);
  Listener listener = {0};
  load.options.interrupt = must_stop;
  load.options.interrupt_context = &listener;
  if (!without_gvl(scope, do_load, &load, &listener)) return Qnil;

  const sprat_model_info* info = NULL;
  check(sprat_model_get_info(*load.model, &info));
  const VALUE names = rb_ary_new();
  for (size_t i = 0; i < info->output_count; ++i) {
    rb_ary_push(names, rb_obj_freeze(rb_utf8_str_new_cstr(info->outputs[i]->name)));
  }
  Model* model = NULL;
  const VALUE self = TypedData_Make_Struct(arguments[0], Model, &kModelType, model);
  *model = (Model){.handle = *load.model, .info = info, .output_names = rb_obj_freeze(names)};
  *load.model = NULL;
  return self;
}

/* Gives nil if Ruby interrupted the warm-up and then raised nothing. */
static VALUE model_load(VALUE model_class, VALUE source, VALUE options) {
  return with_scope(load_model, (VALUE[]){model_class, source, options});
}

static VALUE describe_source(Scope* scope, const VALUE* source) {
  Load load = source_of(scope, *source);
  load.report = scope_report(scope);
  without_gvl(scope, do_load, &load, NULL);
  return rb_utf8_str_new_cstr(*load.report);
}

static VALUE native_describe(VALUE self, VALUE source) {
  (void)self;
  return with_scope(describe_source, &source);
}

VALUE define_model(VALUE native) {
  rb_define_singleton_method(native, "describe", native_describe, 1);
  const VALUE model_class = rb_define_class_under(native, "Model", rb_cObject);
  rb_undef_alloc_func(model_class);
  rb_define_singleton_method(model_class, "load", model_load, 2);
  rb_define_method(model_class, "close", model_close, 0);
  rb_define_method(model_class, "closed?", model_is_closed, 0);
  return model_class;
}
