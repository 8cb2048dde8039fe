#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/mutex.h"
#include "formats/source.h"
#include "runtime/devices.h"
#include "runtime/inputs.h"
#include "runtime/procedure.h"

namespace sprat {

struct ModelOptions {
  int threads = 0;          // Zero for the CPUs that the process may use.
  size_t memory_limit = 0;  // Zero for the memory that the process may use.
  bool optimize = true;
  Placement placement = {};
};

// A model ready to run, from any number of threads at once.
class Model {
 public:
  Model(const Source& source, const ModelOptions& options);

  const std::string& format() const { return format_; }
  const std::map<std::string, std::string>& metadata() const { return metadata_; }
  const std::vector<Spec>& inputs() const { return inputs_; }
  const std::vector<Spec>& outputs() const { return outputs_; }
  const ModelOptions& options() const { return options_; }
  const Allocator& allocator() const { return allocator_; }
  const Compiler& compiler() const { return compiler_; }

  // An input error if there is none of that name.
  size_t output_index(const char* name) const;

  // Every output, in order, no longer counted against the memory limit. If `on_device` is not
  // null it takes the elements, and the tensors give only their types and shapes.
  std::vector<Datum> run(std::span<const Input> inputs, const StopCheck& stop,
                         const Observer* observer = nullptr,
                         std::vector<gpu::Memory>* on_device = nullptr) const;

 private:
  // One run's own state, kept for the next.
  struct Context {
    Feed feed;
    Workspace workspace;
  };
  class Lease;

  void prepare_fixed_shapes();
  void try_device();
  void check_devices(const Feed& feed) const;

  ModelOptions options_;
  Allocator allocator_;
  Graph graph_;
  mutable Compiler compiler_;
  mutable std::optional<Procedure> procedure_;
  std::string format_;
  std::map<std::string, std::string> metadata_;
  std::vector<Spec> inputs_;
  std::vector<Spec> outputs_;

  mutable ForkSafeMutex idle_mutex_;
  mutable std::list<Context> idle_;
};

}  // namespace sprat
