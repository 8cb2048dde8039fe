// ONNX Runtime as Sprat uses it. The plug-in implements this, so that libsprat itself is the same
// whether or not that library's headers were at hand. Only standard types cross between the two.
// A call throws std::invalid_argument for an input that does not fit, and else std::runtime_error.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sprat::foreign::ort {

inline constexpr std::string_view kTensorRt = "TensorrtExecutionProvider";
inline constexpr std::string_view kCuda = "CUDAExecutionProvider";
inline constexpr std::string_view kCoreMl = "CoreMLExecutionProvider";
inline constexpr std::string_view kCpu = "CPUExecutionProvider";

struct Provider {
  std::string_view name;
  std::map<std::string, std::string> settings = {};
};

struct SessionPlan {
  std::string_view model;
  std::map<std::string, std::span<const std::byte>> external_data;  // By location.
  std::vector<Provider> providers;  // Each takes the nodes that those before it left.
  int threads;
};

// Element types are numbered as in ONNX.
struct Elements {
  int32_t dtype;
  std::span<const int64_t> shape;
  const void* data;
  size_t bytes;  // Not set in a result.
};

struct Output {
  std::string name;
  int32_t dtype = 0;                // Zero if it is not a tensor.
  std::vector<int64_t> shape = {};  // -1 where it varies. Empty for an unknown rank too.
  std::vector<std::string> symbols = {};
};

struct Assignment {
  std::string node;
  std::string op;
  std::string provider;
};

class Session {
 public:
  virtual ~Session() = default;

  virtual std::vector<Output> outputs() const = 0;

  virtual std::vector<Assignment> assignments() const = 0;

  // Takes every input and shows every output, in the model's order. Thread-safe. With `poll`, the
  // work moves to another thread while this one calls that, and what it throws ends the run.
  virtual void run(std::span<const Elements> inputs,
                   const std::function<void(const Elements&)>& take,
                   const std::function<void()>& poll) const = 0;
};

class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual std::string version() const = 0;

  // Those that it was built with.
  virtual std::vector<std::string> providers() const = 0;

  // Opens the libraries that a provider needs.
  virtual void start(const Provider& provider) const = 0;

  // The plan's memory is not needed afterwards.
  virtual std::unique_ptr<Session> open(const SessionPlan& plan) const = 0;
};

}  // namespace sprat::foreign::ort

// The plug-in's one symbol. It takes the address of OrtGetApiBase, and gives an object that lives
// for ever. Its number changes whenever this file does.
extern "C" __attribute__((visibility("default"))) const sprat::foreign::ort::Runtime*
sprat_onnxruntime_2(void* get_api_base);
