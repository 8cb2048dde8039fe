#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/mutex.h"
#include "foreign/callee.h"
#include "formats/source.h"
#include "runtime/devices.h"
#include "runtime/inputs.h"
#include "runtime/procedure.h"
#include "runtime/shapes.h"

namespace sprat {

struct WarmUp {
  int64_t runs = 0;
  double timeout = 0;  // For each.
  StopCheck::Interrupt interrupt = nullptr;
  void* interrupt_context = nullptr;
};

struct ModelOptions {
  int threads = 0;          // Zero for the CPUs that the process may use.
  size_t memory_limit = 0;  // Zero for the memory that the process may use.
  bool optimize = true;
  Placement placement = {};
  std::vector<std::string> outputs = {};  // Empty for the file's own.
  std::vector<InputShape> shapes = {};
  WarmUp warm_up = {};
  std::shared_ptr<const OperatorTable> operators = {};  // Null for Sprat's own.
};

// Seconds spent on taking the inputs, on the steps, and on handing over the results.
struct RunTimes {
  using Clock = std::chrono::steady_clock;

  void end(double RunTimes::*phase) {
    const Clock::time_point now = Clock::now();
    this->*phase = std::chrono::duration<double>(now - std::exchange(phase_start, now)).count();
  }

  double input = 0;
  double run = 0;
  double output = 0;
  Clock::time_point phase_start;
};

// One run. A job that is run again on the same memory reuses what the last run left in it.
struct Job {
  std::span<const Input> inputs;
  std::span<const Input> buffers = {};  // The caller's memory for some of the outputs.
  StopCheck stop = {};
  const Observer* observer = nullptr;
  RunTimes* times = nullptr;
  int64_t threads = 0;  // If positive, the most to use of the model's.

  // If not null it takes the elements, and the results give only their types and shapes.
  std::vector<gpu::Memory>* on_device = nullptr;

  std::vector<Datum> values = {};
  std::vector<const TensorView*> targets = {};  // One for each output, if there are buffers.
  std::vector<Tensor> tensors = {};
};

// A model ready to run, from any number of threads at once.
class Model {
 public:
  Model(const Source& source, const ModelOptions& options);

  const std::string& format() const { return format_; }
  const std::map<std::string, std::string>& metadata() const { return metadata_; }
  const std::map<std::string, std::string>& header() const { return header_; }
  const std::vector<Spec>& inputs() const { return signature_.specs; }
  bool needs_input(size_t index) const { return signature_.is_needed[index]; }
  const std::vector<Spec>& outputs() const { return outputs_; }
  const ModelOptions& options() const { return options_; }
  const Allocator& allocator() const { return allocator_; }
  const Compiler& compiler() const { return compiler_; }
  std::vector<foreign::Weight> weights() const { return foreign::weights_of(graph_); }

  // Every output, in order, no longer counted against the memory limit. One that went to a buffer
  // is absent.
  std::vector<Datum> run(Job& job) const;

  std::vector<Datum> run(std::span<const Input> inputs, const StopCheck& stop,
                         const Observer* observer = nullptr) const {
    Job job{.inputs = inputs, .stop = stop, .observer = observer};
    return run(job);
  }

  // Throws what a run would for the job's inputs and buffers, as far as that needs no step.
  void check_job(Job& job) const;

  // Fills the job's buffers, and keeps the other results' memory in it for the next time.
  void fill_buffers(Job& job) const { execute(job, nullptr); }

 private:
  // One run's own state, kept for the next.
  struct Context {
    Feed feed;
    Workspace workspace;
  };
  class Lease;

  void settle_outputs();
  void try_device();
  void warm_up() const;
  void take(Job& job, Feed& feed) const;
  void execute(Job& job, std::vector<Datum>* results) const;
  void check_devices(const Feed& feed) const;

  ModelOptions options_;
  Allocator allocator_;
  Graph graph_;
  Signature signature_;
  mutable Compiler compiler_;
  mutable std::optional<Procedure> procedure_;
  std::string format_;
  std::map<std::string, std::string> metadata_;
  std::map<std::string, std::string> header_;
  std::vector<Spec> outputs_;

  mutable ForkSafeMutex idle_mutex_;
  mutable std::list<Context> idle_;
};

}  // namespace sprat
