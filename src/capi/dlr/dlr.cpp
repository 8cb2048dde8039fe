#include <mutex>
#include <utility>

#include "session.h"
#include "sources.h"

// NOLINTBEGIN(readability-identifier-naming): DLR names these functions.
namespace {

using namespace sprat::dlr;

thread_local std::string last_message;
thread_local const char* last_error = "";

// The oldest clients decode the message as ASCII.
int report(std::string_view message) noexcept {
  try {
    last_message.clear();
    for (const char byte : message) {
      const auto code = static_cast<unsigned char>(byte);
      last_message += code < 0x80 ? std::string(1, byte) : fmt::format("\\x{:02x}", code);
    }
    last_error = last_message.c_str();
  } catch (const std::exception&) {
    last_error = "out of memory";
  }
  return -1;
}

template <class Body>
int guarded(const Body& body) noexcept {
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    return report(error.what());
  }
}

template <class Body>
int with(DLRModelHandle* handle, const Body& body) noexcept {
  return guarded([&] {
    if (required(handle, "handle") == nullptr) fail("the handle is null: make a model first");
    body(*static_cast<Session*>(*handle));
  });
}

// Stores what a member of the session gives, once it is sure that there is a place for it.
template <class T, class Member, class... Args>
int answer(DLRModelHandle* handle, T* result, Member member, Args... arguments) noexcept {
  return with(handle, [&](Session& session) {
    T& place = required(result, "result");
    place = static_cast<T>((session.*member)(arguments...));
  });
}

std::mutex memory_mutex;
Memory memory;
bool memory_has_changed = false;

template <class Function>
int set_memory(Function Memory::*member, Function function) noexcept {
  const std::lock_guard lock(memory_mutex);
  memory.*member = function;
  memory_has_changed = true;
  return 0;
}

// The functions are set one at a time, so they take effect together only now.
Memory apply_memory() {
  const std::lock_guard lock(memory_mutex);
  if (std::exchange(memory_has_changed, false)) {
    const bool is_own = memory.memalign != nullptr && memory.free != nullptr;
    sprat::detail::check(is_own ? sprat_set_allocator(memory.memalign, memory.free)
                                : sprat_set_allocator(nullptr, nullptr));
  }
  return memory;
}

// `source_at` opens the source of each stage.
template <class Open>
int create(DLRModelHandle* handle, std::optional<int> pipeline_length, int type, int index,
           const Open& source_at) noexcept {
  return guarded([&] {
    required(handle, "handle");
    if (pipeline_length.value_or(1) < 1) fail("a pipeline needs at least one model");
    const std::string device = device_name(type, index);
    const Memory own = apply_memory();
    std::vector<Stage> stages;
    for (int i = 0; i < pipeline_length.value_or(1); ++i) stages.emplace_back(source_at(i), device);
    *handle =
        std::make_unique<Session>(std::move(stages), pipeline_length.has_value(), own).release();
  });
}

int size_and_rank(DLRModelHandle* handle, Session::Side side, int index, int64_t* size, int* dim) {
  return with(handle, [&](Session& session) {
    auto places = std::tie(required(size, "size"), required(dim, "dim"));
    places = session.tell_size_and_rank(side, index);
  });
}

int shape_of(DLRModelHandle* handle, Session::Side side, int index, int64_t* shape) {
  return with(handle, [&](Session& session) {
    const Shape sizes = session.tell_shape(side, index);
    if (!sizes.empty()) std::copy(sizes.begin(), sizes.end(), &required(shape, "shape"));
  });
}

Array view_of_tensor(void* tensor) {
  return view_of(required(static_cast<const DLTensor*>(tensor), "dltensor"));
}

}  // namespace

const char* DLRGetLastError() { return last_error; }

int GetDLRVersion(const char** version) {
  return guarded([&] {
    static const std::string& kVersion =
        *new std::string(fmt::format("{}.{}.{}", DLR_MAJOR, DLR_MINOR, DLR_PATCH));
    required(version, "version") = kVersion.c_str();
  });
}

int CreateDLRModel(DLRModelHandle* handle, const char* path, int dev_type, int dev_id) {
  return create(handle, {}, dev_type, dev_id,
                [&](int) { return open(&required(path, "path"), consent()); });
}

int CreateDLRModelFromModelElem(DLRModelHandle* handle, const DLRModelElem* elements, size_t count,
                                int dev_type, int dev_id) {
  return create(handle, {}, dev_type, dev_id,
                [&](int) { return open(std::span(&required(elements, "elements"), count)); });
}

int CreateDLRModelFromHexagon(DLRModelHandle* handle, const char* path, int debug_level) {
  return create(handle, {}, kDLCPU, 0,
                [&](int) { return open(&required(path, "path"), consent(debug_level)); });
}

int CreateDLRPipeline(DLRModelHandle* handle, int count, const char** paths, int dev_type,
                      int dev_id) {
  return create(handle, count, dev_type, dev_id, [&](int stage) {
    return open(&required((&required(paths, "paths"))[stage], "paths[]"), consent());
  });
}

int DeleteDLRModel(DLRModelHandle* handle) {
  return guarded(
      [&] { delete static_cast<Session*>(std::exchange(required(handle, "handle"), nullptr)); });
}

int GetDLRDeviceType(const char* path) {
  int type = -1;
  guarded([&] { type = device_type(open(&required(path, "path"), {})); });
  return type;
}

int GetDLRBackend(DLRModelHandle* handle, const char** name) {
  return answer(handle, name, &Session::backend);
}

int GetDLRHasMetadata(DLRModelHandle* handle, bool* has_metadata) {
  return answer(handle, has_metadata, &Session::has_metadata);
}

int GetDLRNumInputs(DLRModelHandle* handle, int* count) {
  return answer(handle, count, &Session::count, Session::kInput);
}

int GetDLRNumWeights(DLRModelHandle* handle, int* count) {
  return answer(handle, count, &Session::weight_count);
}

int GetDLRNumOutputs(DLRModelHandle* handle, int* count) {
  return answer(handle, count, &Session::count, Session::kOutput);
}

int GetDLRInputName(DLRModelHandle* handle, int index, const char** name) {
  return answer(handle, name, &Session::name, Session::kInput, index);
}

int GetDLRWeightName(DLRModelHandle* handle, int index, const char** name) {
  return answer(handle, name, &Session::weight_name, index);
}

int GetDLROutputName(DLRModelHandle* handle, int index, const char** name) {
  return answer(handle, name, &Session::name, Session::kOutput, index);
}

int GetDLROutputIndex(DLRModelHandle* handle, const char* name, int* index) {
  return with(handle, [&](Session& session) {
    required(index, "index") = session.output_index(&required(name, "name"));
  });
}

int GetDLRInputType(DLRModelHandle* handle, int index, const char** type) {
  return answer(handle, type, &Session::tell_type, Session::kInput, index);
}

int GetDLROutputType(DLRModelHandle* handle, int index, const char** type) {
  return answer(handle, type, &Session::tell_type, Session::kOutput, index);
}

int GetDLRInputSizeDim(DLRModelHandle* handle, int index, int64_t* size, int* dim) {
  return size_and_rank(handle, Session::kInput, index, size, dim);
}

int GetDLROutputSizeDim(DLRModelHandle* handle, int index, int64_t* size, int* dim) {
  return size_and_rank(handle, Session::kOutput, index, size, dim);
}

int GetDLRInputShape(DLRModelHandle* handle, int index, int64_t* shape) {
  return shape_of(handle, Session::kInput, index, shape);
}

int GetDLROutputShape(DLRModelHandle* handle, int index, int64_t* shape) {
  return shape_of(handle, Session::kOutput, index, shape);
}

int SpratGetDLRInputTypeAndSize(DLRModelHandle* handle, const char* name, const char** type,
                                int64_t* size) {
  return with(handle, [&](Session& session) {
    auto places = std::tie(required(type, "type"), required(size, "size"));
    places = session.tell_type_and_size(&required(name, "name"));
  });
}

int SetDLRInput(DLRModelHandle* handle, const char* name, const int64_t* shape, const void* data,
                int dim) {
  return with(handle, [&](Session& session) {
    const sprat_dtype dtype = session.known_type(&required(name, "name"));
    session.set_input(name, view_of(dtype, shape, dim, data), /*borrows=*/false);
  });
}

int SetDLRInputTensor(DLRModelHandle* handle, const char* name, void* dltensor) {
  return with(handle, [&](Session& session) {
    session.set_input(&required(name, "name"), view_of_tensor(dltensor), /*borrows=*/false);
  });
}

int SetDLRInputTensorZeroCopy(DLRModelHandle* handle, const char* name, void* dltensor) {
  return with(handle, [&](Session& session) {
    session.set_input(&required(name, "name"), view_of_tensor(dltensor), /*borrows=*/true);
  });
}

int GetDLRInput(DLRModelHandle* handle, const char* name, void* data) {
  return with(handle,
              [&](Session& session) { session.input(&required(name, "name")).copy_to(data); });
}

int RunDLRModel(DLRModelHandle* handle) {
  return with(handle, [](Session& session) { session.run(); });
}

int GetDLROutput(DLRModelHandle* handle, int index, void* data) {
  return with(handle, [&](Session& session) { session.expected_output(index).copy_to(data); });
}

int GetDLROutputByName(DLRModelHandle* handle, const char* name, void* data) {
  int index = 0;
  return GetDLROutputIndex(handle, name, &index) == 0 ? GetDLROutput(handle, index, data) : -1;
}

int GetDLROutputTensor(DLRModelHandle* handle, int index, void* dltensor) {
  return with(handle, [&](Session& session) {
    const Array& result = session.output(index);
    const Array target = view_of_tensor(dltensor);
    if (target.dtype != result.dtype || target.bytes() != result.bytes()) {
      fail("output {} is {} {}, but the DLTensor is {} {}", index, sprat_dtype_name(result.dtype),
           to_string(result.shape), sprat_dtype_name(target.dtype), to_string(target.shape));
    }
    result.copy_to(target.data);
  });
}

int GetDLROutputPtr(DLRModelHandle* handle, int index, const void** data) {
  return with(handle, [&](Session& session) {
    required(data, "data") = session.lent_output(index, /*is_typed=*/false).data;
  });
}

int GetDLROutputManagedTensorPtr(DLRModelHandle* handle, int index, const void** tensor) {
  return with(handle, [&](Session& session) {
    const void*& place = required(tensor, "tensor");
    place = to_dlpack(session.lent_output(index, /*is_typed=*/true));
  });
}

int SetDLRNumThreads(DLRModelHandle* handle, int threads) {
  return with(handle, [&](Session& session) { session.set_threads(threads); });
}

int UseDLRCPUAffinity(DLRModelHandle* handle, int /*use*/) {
  return with(handle, [](Session&) {});
}

int SetDLRCustomAllocatorMalloc(DLRMallocFunctionPtr function) {
  return set_memory(&Memory::malloc, function);
}

int SetDLRCustomAllocatorMemalign(DLRMemalignFunctionPtr function) {
  return set_memory(&Memory::memalign, function);
}

int SetDLRCustomAllocatorFree(DLRFreeFunctionPtr function) {
  return set_memory(&Memory::free, function);
}
// NOLINTEND(readability-identifier-naming)
