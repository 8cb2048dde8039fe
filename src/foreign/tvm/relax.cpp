#include "foreign/tvm/relax.h"

#include "foreign/spares.h"
#include "foreign/tvm/ffi.h"
#include "foreign/tvm/host.h"
#include "foreign/tvm/types.h"

namespace sprat::foreign::tvm {
namespace {

constexpr int64_t kPooledAllocator = 2;

// TVM's pool keeps a block of every size that it has ever been asked for.
constexpr int kNewSizesBeforeClearing = 16;

struct Functions {
  Object load = global("ffi.Module.load_from_file.so");
  Object get_function = global("ffi.ModuleGetFunction");
  Object shape = global("ffi.Shape");
  Object array_size = global("ffi.ArraySize");
  Object array_item = global("ffi.ArrayGetItem");
  Object allocate = global("runtime.TVMTensorAllocWithScope");
  Object copy_in = global("runtime.TVMTensorCopyFromBytes");
  Object copy_out = global("runtime.TVMTensorCopyToBytes");
  Object clear_pool = global("vm.builtin.memory_manager.clear");
};

// A virtual machine serves one run at a time.
struct Machine {
  Object module;
  Object main;
  std::vector<Object> inputs;  // On the device, and kept while their shapes stay the same.
  int new_sizes = 0;
  std::vector<Scratch> scratch;
};

class Relax final : public Callee {
 public:
  Relax(std::span<const std::byte> library, DLDevice device) : device_(device), library_(library) {
    executable_ = tvm_.load({library_.path().c_str(), "so"});
    // After TVM has pointed the library at its own pool, which pins threads and dies in a fork.
    if (device_.device_type == kDLCPU) Host::attach(library_);
    spares_.put_back(make_machine());
  }

  std::vector<Datum> call(const Call& call) const override {
    // Each machine would hold its own copy of the weights on a GPU.
    std::unique_lock turn(gpu_, std::defer_lock);
    if (device_.device_type != kDLCPU) turn.lock();
    std::unique_ptr<Machine> machine = spares_.take();
    if (!machine) machine = make_machine();
    std::vector<Datum> results;
    collect(run(call, *machine), call.allocator, results);
    spares_.put_back(std::move(machine));
    return results;
  }

 private:
  Object function(const Object& module, const char* name) const {
    return tvm_.get_function({module, name, int64_t{1}});
  }

  std::unique_ptr<Machine> make_machine() const {
    const std::lock_guard lock(starting_);  // Starting one writes to the executable.
    auto machine = std::make_unique<Machine>();
    machine->module = function(executable_, "vm_load_executable")({});
    std::vector<Any> devices{int64_t{device_.device_type}, int64_t{device_.device_id},
                             kPooledAllocator};
    if (device_.device_type != kDLCPU) {
      devices.insert(devices.end(), {int64_t{kDLCPU}, int64_t{0}, kPooledAllocator});
    }
    function(machine->module, "vm_initialization").call(devices);
    machine->main = function(machine->module, "main");
    return machine;
  }

  // Inputs are copied even on the CPU, since kernels assume an alignment and may work in place.
  void set_input(const Tensor& given, Object& input, Machine& machine) const {
    const Shape& shape = given.shape();
    if (input.kind() == Kind::kNone || !std::equal(shape.begin(), shape.end(), input.tensor().shape,
                                                   input.tensor().shape + input.tensor().ndim)) {
      input = {};
      const Object sizes = tvm_.shape.call(std::vector<Any>(shape.begin(), shape.end()));
      input = tvm_.allocate({sizes, to_dlpack(given.dtype()), device_, Any()});
      if (++machine.new_sizes % kNewSizesBeforeClearing == 0) tvm_.clear_pool({});
    }
    if (given.bytes() == 0) return;
    tvm_.copy_in({input, given.data<void>(), static_cast<int64_t>(given.bytes())});
  }

  Object run(const Call& call, Machine& machine) const {
    machine.inputs.resize(call.inputs.size());
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      set_input(call.tensor(i), machine.inputs[i], machine);
    }
    const Host host(call, machine.scratch);
    try {
      return machine.main.call(std::vector<Any>(machine.inputs.begin(), machine.inputs.end()));
    } catch (const Error& error) {
      host.rethrow();
      // Sizes that vary are checked against one another only here. The error's kind is one that
      // others have too; only the context that the compiler wrote for the check names a parameter.
      if (std::string_view(error.what()).find("loc=param") == std::string_view::npos) throw;
      throw Error(Fault::kInput, error.what());
    }
  }

  void collect(const Object& value, const Allocator& allocator, std::vector<Datum>& results) const {
    if (value.kind() == Kind::kArray) {
      const int64_t count = tvm_.array_size({value}).integer();
      for (int64_t i = 0; i < count; ++i) collect(tvm_.array_item({value, i}), allocator, results);
      return;
    }
    if (value.kind() != Kind::kTensor) {
      fail(Fault::kModel, "its result number {} is not a tensor", results.size());
    }
    const DLTensor& made = value.tensor();
    Tensor result(dtype_of(made.dtype), {made.shape, made.shape + made.ndim}, allocator,
                  "the results");
    if (result.bytes() > 0) {
      tvm_.copy_out({value, result.data<void>(), static_cast<int64_t>(result.bytes())});
    }
    results.emplace_back(std::move(result));
  }

  Functions tvm_;
  DLDevice device_;
  Library library_;
  Object executable_;
  mutable std::mutex gpu_;
  mutable ForkSafeMutex starting_;
  mutable Spares<Machine> spares_;
};

}  // namespace

std::shared_ptr<const Callee> open_relax(std::span<const std::byte> library,
                                         std::string_view device) {
  const std::string_view kind = device.substr(0, device.find(':'));
  open_runtime(kind);
  if (kind == "cpu") return std::make_shared<const Relax>(library, DLDevice{kDLCPU, 0});

  const DLDevice gpu{kind == "cuda" ? kDLCUDA : kDLOpenCL,
                     std::stoi(std::string(device.substr(kind.size() + 1)))};
  constexpr int64_t kExists = 0;
  const Object exists =
      global("runtime.GetDeviceAttr")({int64_t{gpu.device_type}, int64_t{gpu.device_id}, kExists});
  if (exists.integer() == 0) fail(Fault::kDevice, "TVM's runtime finds no device {}", device);
  return std::make_shared<const Relax>(library, gpu);
}

}  // namespace sprat::foreign::tvm
