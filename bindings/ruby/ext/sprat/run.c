/* Running a model, and Sprat::CancelToken. */
#include "native.h"

static const rb_data_type_t kTokenType = {
    .wrap_struct_name = "Sprat::CancelToken",
    .function = {.dfree = RUBY_TYPED_DEFAULT_FREE}, /* NOLINT(performance-no-int-to-ptr) */
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED};

static VALUE token_allocate(VALUE token_class) {
  return rb_data_typed_object_zalloc(token_class, sizeof(atomic_bool), &kTokenType);
}

static atomic_bool* flag_of(VALUE token) { return rb_check_typeddata(token, &kTokenType); }

static VALUE token_cancel(VALUE self) {
  atomic_store(flag_of(self), true);
  return self;
}

static VALUE token_is_cancelled(VALUE self) { return *flag_of(self) ? Qtrue : Qfalse; }

typedef struct Run {
  const Model* model;
  sprat_run_options options;
  const sprat_input* inputs;
  size_t input_count;
  sprat_value** results;
  size_t result_count;
  char** report;
  Listener listener;
} Run;

static void prepare(Scope* scope, Run* run, VALUE self, VALUE inputs) {
  run->model = borrow_model(scope, self);
  run->options = (sprat_run_options)SPRAT_RUN_OPTIONS_INIT;
  run->options.interrupt = must_stop;
  run->options.interrupt_context = &run->listener;
  run->inputs = to_inputs(scope, run->model->info, inputs, &run->input_count);
}

static sprat_status do_run(void* job) {
  const Run* run = job;
  return sprat_model_run(run->model->handle, &run->options, run->inputs, run->input_count,
                         run->results, run->result_count);
}

static double to_seconds(VALUE timeout) {
  if (NIL_P(timeout)) return 0;
  const double seconds = NUM2DBL(timeout);
  if (!(seconds > 0)) fail(SPRAT_USAGE_ERROR, "timeout must be positive, not %g", seconds);
  return seconds;
}

enum { kSelf, kInputs, kOutputs, kPacked, kTimeout, kToken };

static VALUE run_model(Scope* scope, const VALUE* arguments) {
  Run run = {0};
  prepare(scope, &run, arguments[kSelf], arguments[kInputs]);
  run.options.timeout = to_seconds(arguments[kTimeout]);
  if (!NIL_P(arguments[kToken])) {
    run.listener.cancelled = flag_of(arguments[kToken]);
    /* The library first asks after 20 ms, which most runs never reach. */
    if (*run.listener.cancelled) fail(SPRAT_CANCELLED, "the run was interrupted");
  }
  run.result_count = run.model->info->output_count;
  if (!NIL_P(arguments[kOutputs])) {
    run.options.outputs = scope_texts(scope, arguments[kOutputs], &run.result_count);
  }
  run.results = scope_values(scope, run.result_count);
  if (!without_gvl(scope, do_run, &run, &run.listener)) return Qnil;

  const VALUE results = rb_hash_new();
  for (size_t i = 0; i < run.result_count; ++i) {
    const VALUE name = run.options.outputs != NULL ? rb_utf8_str_new_cstr(run.options.outputs[i])
                                                   : RARRAY_AREF(run.model->output_names, i);
    rb_hash_aset(results, name, to_result(scope, &run.results[i], RTEST(arguments[kPacked])));
  }
  return results;
}

/* Like `profile`, this gives nil if Ruby interrupted the run and then raised nothing. */
static VALUE model_run(VALUE self, VALUE inputs, VALUE outputs, VALUE packed, VALUE timeout,
                       VALUE token) {
  return with_scope(run_model, (VALUE[]){self, inputs, outputs, packed, timeout, token});
}

static sprat_status do_profile(void* job) {
  const Run* run = job;
  return sprat_model_profile(run->model->handle, &run->options, run->inputs, run->input_count,
                             run->report);
}

static VALUE profile_model(Scope* scope, const VALUE* arguments) {
  Run run = {.report = scope_report(scope)};
  prepare(scope, &run, arguments[kSelf], arguments[kInputs]);
  if (!without_gvl(scope, do_profile, &run, &run.listener)) return Qnil;
  return rb_utf8_str_new_cstr(*run.report);
}

static VALUE model_profile(VALUE self, VALUE inputs) {
  return with_scope(profile_model, (VALUE[]){self, inputs});
}

void define_run(VALUE sprat, VALUE model_class) {
  rb_define_method(model_class, "run", model_run, 5);
  rb_define_method(model_class, "profile", model_profile, 1);
  const VALUE token_class = rb_define_class_under(sprat, "CancelToken", rb_cObject);
  rb_define_alloc_func(token_class, token_allocate);
  rb_define_method(token_class, "cancel", token_cancel, 0);
  rb_define_method(token_class, "cancelled?", token_is_cancelled, 0);
}
