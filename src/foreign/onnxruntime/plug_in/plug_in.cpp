// The only code that includes ONNX Runtime's headers. It links to nothing of that library.
#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <future>
#include <stdexcept>
#include <utility>

#include "foreign/onnxruntime/runtime.h"

namespace sprat::foreign::ort {
namespace {

// TensorRT gives its reasons only to the log, which is otherwise not shown.
thread_local std::string last_logged;

void note(void* /*context*/, OrtLoggingLevel /*level*/, const char* /*category*/,
          const char* /*id*/, const char* /*place*/, const char* message) {
  last_logged = message;
}

template <class Work>
auto explained(const Work& work) {
  last_logged.clear();
  try {
    return work();
  } catch (const Ort::Exception& error) {
    std::string message = error.what();
    if (!last_logged.empty() && message.find(last_logged) == std::string::npos &&
        last_logged.find(message) == std::string::npos) {
      message += " (" + last_logged + ")";
    }
    if (error.GetOrtErrorCode() == ORT_INVALID_ARGUMENT) throw std::invalid_argument(message);
    throw std::runtime_error(message);
  }
}

std::vector<const char*> pointers_to(const std::vector<std::string>& names) {
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

// NVIDIA's two providers each have an options object, with the same four calls.
template <class Options, class Update, class Release, class Append>
void append(Ort::SessionOptions& session, const Provider& provider, OrtStatus* (*create)(Options**),
            Update update, Release release, Append append_to) {
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : provider.settings) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  Options* made = nullptr;
  Ort::ThrowOnError(create(&made));
  const std::unique_ptr<Options, Release> options(made, release);
  Ort::ThrowOnError(update(made, keys.data(), values.data(), keys.size()));
  Ort::ThrowOnError(append_to(session, made));
}

void append(Ort::SessionOptions& session, const Provider& provider) {
  const OrtApi& api = Ort::GetApi();
  if (provider.name == kTensorRt) {
    append(session, provider, api.CreateTensorRTProviderOptions, api.UpdateTensorRTProviderOptions,
           api.ReleaseTensorRTProviderOptions,
           api.SessionOptionsAppendExecutionProvider_TensorRT_V2);
  } else if (provider.name == kCuda) {
    append(session, provider, api.CreateCUDAProviderOptions, api.UpdateCUDAProviderOptions,
           api.ReleaseCUDAProviderOptions, api.SessionOptionsAppendExecutionProvider_CUDA_V2);
  } else if (provider.name == kCoreMl) {
    session.AppendExecutionProvider("CoreML", {provider.settings.begin(), provider.settings.end()});
  }
}

using Values = std::vector<Ort::Value>;

// A run can be told to end only from outside it, and only the caller's thread may poll.
Values run_elsewhere(const std::function<Values(const Ort::RunOptions&)>& run,
                     const std::function<void()>& poll) {
  constexpr std::chrono::milliseconds kPollInterval{5};
  Ort::RunOptions options;
  std::future<Values> results = std::async(std::launch::async, run, std::cref(options));
  try {
    while (results.wait_for(kPollInterval) != std::future_status::ready) poll();
  } catch (...) {
    options.SetTerminate();
    results.wait();
    throw;
  }
  return results.get();
}

class RealSession final : public Session {
 public:
  explicit RealSession(Ort::Session session)
      : session_(std::move(session)),
        input_names_(session_.GetInputNames()),
        output_names_(session_.GetOutputNames()) {}

  std::vector<Output> outputs() const override {
    std::vector<Output> outputs;
    for (size_t i = 0; i < output_names_.size(); ++i) {
      Output& output = outputs.emplace_back(Output{output_names_[i]});
      const Ort::TypeInfo type = explained([&] { return session_.GetOutputTypeInfo(i); });
      if (type.GetONNXType() != ONNX_TYPE_TENSOR) continue;
      const Ort::ConstTensorTypeAndShapeInfo tensor = type.GetTensorTypeAndShapeInfo();
      output.dtype = tensor.GetElementType();
      output.shape = tensor.GetShape();
      for (const char* symbol : tensor.GetSymbolicDimensions()) output.symbols.emplace_back(symbol);
    }
    return outputs;
  }

  std::vector<Assignment> assignments() const override {
    return explained([&] {
      std::vector<Assignment> all;
      for (const Ort::ConstEpAssignedSubgraph& part : session_.GetEpGraphAssignmentInfo()) {
        for (const Ort::ConstEpAssignedNode& node : part.GetNodes()) {
          all.push_back({node.GetName(), node.GetOperatorType(), part.GetEpName()});
        }
      }
      return all;
    });
  }

  void run(std::span<const Elements> inputs, const std::function<void(const Elements&)>& take,
           const std::function<void()>& poll) const override {
    const auto run = [&](const Ort::RunOptions& options) {
      return explained([&] { return results_of(inputs, options); });
    };
    explained([&] {
      for (const Ort::Value& result :
           poll ? run_elsewhere(run, poll) : run(Ort::RunOptions(nullptr))) {
        const Ort::TensorTypeAndShapeInfo type = result.GetTensorTypeAndShapeInfo();
        take({type.GetElementType(), type.GetShape(), result.GetTensorRawData(), 0});
      }
    });
  }

 private:
  Values results_of(std::span<const Elements> inputs, const Ort::RunOptions& options) const {
    Values values;
    for (const Elements& input : inputs) {
      values.push_back(Ort::Value::CreateTensor(
          host_, const_cast<void*>(input.data), input.bytes, input.shape.data(), input.shape.size(),
          static_cast<ONNXTensorElementDataType>(input.dtype)));
    }
    return session_.Run(options, input_pointers_.data(), values.data(), values.size(),
                        output_pointers_.data(), output_pointers_.size());
  }

  mutable Ort::Session session_;
  std::vector<std::string> input_names_;
  std::vector<std::string> output_names_;
  std::vector<const char*> input_pointers_ = pointers_to(input_names_);
  std::vector<const char*> output_pointers_ = pointers_to(output_names_);
  Ort::MemoryInfo host_ = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
};

class RealRuntime final : public Runtime {
 public:
  explicit RealRuntime(std::string version) : version_(std::move(version)) {
    environment_.DisableTelemetryEvents();
  }

  std::string version() const override { return version_; }

  std::vector<std::string> providers() const override {
    return explained(Ort::GetAvailableProviders);
  }

  void start(const Provider& provider) const override {
    explained([&] {
      Ort::SessionOptions options;
      append(options, provider);
    });
  }

  std::unique_ptr<Session> open(const SessionPlan& plan) const override {
    return explained([&] {
      Ort::SessionOptions options;
      options.SetIntraOpNumThreads(plan.threads);
      options.AddConfigEntry("session.intra_op.allow_spinning", "0");
      options.AddConfigEntry("session.record_ep_graph_assignment_info", "1");
      // It looks for any other external data in the working folder, unless it is given another.
      options.AddConfigEntry("session.model_external_initializers_file_folder_path", "/dev/null");
      for (const auto& [location, bytes] : plan.external_data) {
        options.AddExternalInitializersFromFilesInMemory(
            {location}, {const_cast<char*>(reinterpret_cast<const char*>(bytes.data()))},
            {bytes.size()});
      }
      for (const Provider& provider : plan.providers) append(options, provider);
      return std::make_unique<RealSession>(
          Ort::Session(environment_, plan.model.data(), plan.model.size(), options));
    });
  }

 private:
  std::string version_;
  Ort::Env environment_{ORT_LOGGING_LEVEL_ERROR, "sprat", note, nullptr};
};

}  // namespace
}  // namespace sprat::foreign::ort

const sprat::foreign::ort::Runtime* sprat_onnxruntime_2(void* get_api_base) {
  namespace ort = sprat::foreign::ort;
  const OrtApiBase& base = *reinterpret_cast<decltype(&OrtGetApiBase)>(get_api_base)();
  // The C++ wrapper may call anything in its own version, so no older library is safe. One that is
  // asked for too late a version prints a complaint, so its own is read first.
  const std::string version = base.GetVersionString();
  const bool is_old = version.starts_with("1.") && std::stoul(version.substr(2)) < ORT_API_VERSION;
  const OrtApi* api = is_old ? nullptr : base.GetApi(ORT_API_VERSION);
  if (api == nullptr) {
    throw std::runtime_error("its version is " + version + ", but Sprat's plug-in needs 1." +
                             std::to_string(ORT_API_VERSION) + " or later");
  }
  Ort::InitApi(api);
  return ort::explained([&] { return new ort::RealRuntime(version); });
}
