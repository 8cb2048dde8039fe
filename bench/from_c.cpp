// Calls Sprat and ONNX Runtime through their C interfaces, in loops that bench/from_c.py times.
#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <sprat/sprat.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace {

struct Input {
  const char* name;
  int32_t dtype;  // Both number their types as ONNX does.
  size_t rank;
  const int64_t* shape;
  void* data;
  size_t bytes;
};

struct Job {
  const char* model;
  int32_t threads;
  const Input* inputs;
  size_t input_count;
  const char* const* outputs;
  size_t output_count;
};

// Lives until the process ends, and so do the handles in it.
using Call = std::function<void()>;

[[noreturn]] void stop(const char* message) {
  std::fprintf(stderr, "%s\n", message);
  std::_Exit(1);
}

}  // namespace

#define EXPORT extern "C" __attribute__((visibility("default")))

EXPORT void* start_sprat(const Job* job) {
  const auto check = [](sprat_status status) {
    if (status != SPRAT_OK) stop(sprat_last_error());
  };
  sprat_model_options options = SPRAT_MODEL_OPTIONS_INIT;
  options.threads = job->threads;
  sprat_model* model = nullptr;
  check(sprat_model_load(job->model, &options, &model));
  std::vector<sprat_input> inputs;
  for (const Input& input : std::span(job->inputs, job->input_count)) {
    sprat_value* value = nullptr;
    check(sprat_tensor_wrap(input.dtype, input.rank, input.shape, nullptr, input.data, &value));
    inputs.push_back({input.name, value});
  }
  return new Call([=, results = std::vector<sprat_value*>(job->output_count)]() mutable {
    check(sprat_model_run(model, nullptr, inputs.data(), inputs.size(), results.data(),
                          results.size()));
    for (sprat_value* result : results) sprat_value_free(result);
  });
}

EXPORT void* start_onnxruntime(const Job* job, const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  if (library == nullptr) stop(dlerror());
  const auto base = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase"));
  const OrtApi* api = base()->GetApi(ORT_API_VERSION);
  const auto check = [api](const OrtStatus* status) {
    if (status != nullptr) stop(api->GetErrorMessage(status));
  };
  OrtEnv* environment = nullptr;
  OrtSessionOptions* options = nullptr;
  OrtSession* session = nullptr;
  OrtMemoryInfo* memory = nullptr;
  check(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &environment));
  check(api->DisableTelemetryEvents(environment));
  check(api->CreateSessionOptions(&options));
  check(api->SetIntraOpNumThreads(options, job->threads));
  check(api->CreateSession(environment, job->model, options, &session));
  check(api->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
  std::vector<const char*> names;
  std::vector<OrtValue*> values;
  for (const Input& input : std::span(job->inputs, job->input_count)) {
    names.push_back(input.name);
    check(api->CreateTensorWithDataAsOrtValue(
        memory, input.data, input.bytes, input.shape, input.rank,
        static_cast<ONNXTensorElementDataType>(input.dtype), &values.emplace_back()));
  }
  return new Call(
      [=, outputs = job->outputs, results = std::vector<OrtValue*>(job->output_count)]() mutable {
        check(api->Run(session, nullptr, names.data(), values.data(), values.size(), outputs,
                       results.size(), results.data()));
        for (OrtValue*& result : results) api->ReleaseValue(std::exchange(result, nullptr));
      });
}

EXPORT void repeat(void* call, int32_t count) {
  for (; count > 0; --count) (*static_cast<Call*>(call))();
}
