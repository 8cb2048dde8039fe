#include "foreign/tvm/graph_executor.h"

#include "foreign/spares.h"
#include "foreign/tvm/host.h"
#include "foreign/tvm/types.h"

namespace sprat::foreign::tvm {
namespace {

// A TVMValue is a union of eight bytes; all of these hold a pointer.
using Function = int(void** arguments, int* type_codes, int count, void** result, int* result_code,
                     void* resource);
constexpr int kTensorCode = 7;

// The memory of one run, with every kernel's arguments pointing into it.
struct Workspace {
  std::optional<Storage> arena;
  std::vector<std::byte*> addresses;  // Of each storage.
  std::vector<DLTensor> tensors;
  std::vector<size_t> storages;  // Of each of those tensors.
  std::vector<void*> arguments;
  std::vector<int> type_codes;
  std::vector<Scratch> scratch;
};

class Executor final : public Callee {
 public:
  Executor(std::span<const std::byte> library, Schedule schedule,
           const std::function<void(const std::string&, void*)>& fill, const Allocator& allocator)
      : library_(library), schedule_(std::move(schedule)), places_(schedule_.storage_count) {
    Host::attach_in_place_of_runtime(library_);
    for (const Schedule::Kernel& kernel : schedule_.kernels) {
      functions_.push_back(library_.get<Function>(kernel.function.c_str()));
    }
    for (const Schedule::Entry& entry : schedule_.entries) {
      counts_.push_back(element_count(entry.shape));
    }
    weight_storage_.emplace(place_storage(), allocator, "the weights");
    for (const Schedule::Named& weight : schedule_.weights) {
      const Schedule::Entry& entry = schedule_.entries[weight.entry];
      std::byte* data = weight_storage_->data() + places_[entry.storage].offset;
      fill(weight.name, data);
      weights_.push_back({weight.name, Tensor::borrow(entry.dtype, entry.shape, data)});
    }
  }

  std::span<const Weight> weights() const override { return weights_; }

  std::vector<Datum> call(const Call& call) const override {
    std::unique_ptr<Workspace> workspace = spares_.take();
    if (!workspace) workspace = make_workspace(call.allocator);
    take_inputs(call, *workspace);
    run_kernels(call, *workspace);
    std::vector<Datum> results;
    results.reserve(schedule_.outputs.size());
    for (const size_t output : schedule_.outputs) {
      const Schedule::Entry& entry = schedule_.entries[output];
      Tensor result(entry.dtype, entry.shape, call.allocator, "the results");
      std::copy_n(workspace->addresses[entry.storage], result.bytes(), result.data());
      results.emplace_back(std::move(result));
    }
    spares_.put_back(std::move(workspace));
    return results;
  }

 private:
  // Weights are shared by all runs; the rest is in each run's arena.
  struct Place {
    bool is_weight = false;
    bool is_written = false;
    size_t bytes = 0;
    size_t offset = 0;
  };

  // Returns the size of the weights.
  size_t place_storage() {
    for (const Schedule::Entry& entry : schedule_.entries) {
      size_t& bytes = places_[entry.storage].bytes;
      bytes = std::max(bytes, byte_size(entry.dtype, entry.shape));
    }
    for (const Schedule::Kernel& kernel : schedule_.kernels) {
      for (const size_t result : std::span(kernel.entries).subspan(kernel.input_count)) {
        places_[schedule_.entries[result].storage].is_written = true;
      }
    }
    for (const Schedule::Named& weight : schedule_.weights) {
      places_[schedule_.entries[weight.entry].storage].is_weight = true;
    }
    size_t weight_bytes = 0;
    for (Place& place : places_) {
      size_t& end = place.is_weight ? weight_bytes : arena_bytes_;
      place.offset =
          std::exchange(end, checked_add(end, round_up(place.bytes, Storage::kBoundary)));
    }
    return weight_bytes;
  }

  // An input is read where it is if that is aligned, and nothing else is put in its storage.
  void take_inputs(const Call& call, Workspace& workspace) const {
    for (size_t i = 0; i < schedule_.inputs.size(); ++i) {
      const Tensor& input = call.tensor(i);
      const size_t storage = schedule_.entries[schedule_.inputs[i].entry].storage;
      const Place& place = places_[storage];
      std::byte*& address = workspace.addresses[storage] = input.data();
      if (place.is_written || place.bytes != input.bytes() ||
          reinterpret_cast<uintptr_t>(address) % Storage::kBoundary != 0) {
        address = workspace.arena->data() + place.offset;
        std::copy_n(input.data(), input.bytes(), address);
      }
    }
    for (size_t i = 0; i < workspace.tensors.size(); ++i) {
      workspace.tensors[i].data = workspace.addresses[workspace.storages[i]];
    }
  }

  std::unique_ptr<Workspace> make_workspace(const Allocator& allocator) const {
    auto workspace = std::make_unique<Workspace>();
    workspace->arena.emplace(arena_bytes_, allocator, "the run's working memory");
    for (const Place& place : places_) {
      const Storage& home = place.is_weight ? *weight_storage_ : *workspace->arena;
      workspace->addresses.push_back(home.data() + place.offset);
    }
    for (const Schedule::Kernel& kernel : schedule_.kernels) {
      for (const size_t index : kernel.entries) {
        const Schedule::Entry& entry = schedule_.entries[index];
        const std::span<const int64_t> shape =
            kernel.flattens ? std::span(&counts_[index], 1) : std::span(entry.shape);
        workspace->storages.push_back(entry.storage);
        workspace->tensors.push_back(
            {.device = {kDLCPU, 0},
             .ndim = static_cast<int>(shape.size()),
             .dtype = entry.dtype == DType::kBool ? kOldBoolean : to_dlpack(entry.dtype),
             .shape = const_cast<int64_t*>(shape.data())});
      }
    }
    for (DLTensor& tensor : workspace->tensors) workspace->arguments.push_back(&tensor);
    workspace->type_codes.assign(workspace->tensors.size(), kTensorCode);
    return workspace;
  }

  void run_kernels(const Call& call, Workspace& workspace) const {
    Host host(call, workspace.scratch);
    size_t first = 0;
    for (size_t i = 0; i < functions_.size(); ++i) {
      call.team.poll_stop();
      const Schedule::Kernel& kernel = schedule_.kernels[i];
      void* result = nullptr;
      int result_code = 0;
      const int status =
          functions_[i](workspace.arguments.data() + first, workspace.type_codes.data() + first,
                        static_cast<int>(kernel.entries.size()), &result, &result_code, nullptr);
      if (status != 0) explain(kernel, status, host);
      first += kernel.entries.size();
    }
  }

  [[noreturn]] static void explain(const Schedule::Kernel& kernel, int status, const Host& host) {
    try {
      host.rethrow();
    } catch (const Error& error) {
      if (error.fault() == Fault::kCancelled) throw;
      fail(error.fault(), "kernel {} failed: {}", kernel.function, error.what());
    }
    fail(Fault::kModel, "kernel {} failed with code {}", kernel.function, status);
  }

  Library library_;
  Schedule schedule_;
  std::vector<Function*> functions_;
  std::vector<int64_t> counts_;  // Of each entry's elements.
  std::vector<Place> places_;
  size_t arena_bytes_ = 0;
  std::optional<Storage> weight_storage_;
  std::vector<Weight> weights_;
  mutable Spares<Workspace> spares_;
};

}  // namespace

std::shared_ptr<const Callee> open_graph(
    std::span<const std::byte> library, Schedule schedule,
    const std::function<void(const std::string& name, void* target)>& fill,
    const Allocator& allocator) {
  return std::make_shared<const Executor>(library, std::move(schedule), fill, allocator);
}

}  // namespace sprat::foreign::tvm
