#include "foreign/hexagon.h"

#include <cstdio>
#include <mutex>

#include "core/limits.h"
#include "core/mutex.h"
#include "foreign/library.h"

namespace sprat::foreign {
namespace {

using Describe = int(int id, char** name, int* rank, int** shape, int* elements, int* bytes);

struct Slot {
  std::string name;
  DType dtype;
  Shape shape;
};

DType type_of(const std::string& name, int64_t width, DType declared) {
  if (declared == DType::kUndefined) {
    if (width == 1) return DType::kUint8;
    if (width == 4) return DType::kFloat32;
    fail(Fault::kModel, "\"{}\" has elements of {} bytes; give their type in a .meta file", name,
         width);
  }
  if (declared == DType::kString || static_cast<int64_t>(size_of(declared)) != width) {
    fail(Fault::kModel, "\"{}\" has elements of {} bytes, but the .meta file calls them {}", name,
         width, name_of(declared));
  }
  return declared;
}

std::vector<Slot> slots_of(Describe* describe, std::span<const Spec> declared) {
  constexpr size_t kMostSlots = 1024;  // For a library that never says that the list has ended.
  std::vector<Slot> slots;
  while (slots.size() < kMostSlots) {
    char* name = nullptr;
    int* sizes = nullptr;
    int rank = 0;
    int elements = 0;
    int bytes = 0;
    const size_t id = slots.size();
    if (describe(static_cast<int>(id), &name, &rank, &sizes, &elements, &bytes) != 0) break;
    if (name == nullptr || rank < 0 || rank > int{limits::kRank} || (rank > 0 && !sizes)) {
      fail(Fault::kModel, "its library describes a tensor with no name or no shape");
    }
    const Shape shape(sizes, sizes + rank);
    if (elements <= 0 || elements != element_count(shape) || bytes % elements != 0) {
      fail(Fault::kModel, "\"{}\" has the shape {}, but {} elements in {} bytes", name,
           to_string(shape), elements, bytes);
    }
    const DType known = id < declared.size() ? declared[id].dtype : DType::kUndefined;
    slots.push_back({name, type_of(name, bytes / elements, known), shape});
  }
  return slots;
}

std::vector<Spec> specs_of(std::span<const Slot> slots) {
  std::vector<Spec> specs;
  for (const Slot& slot : slots) specs.push_back(fixed_spec(slot.name, slot.dtype, slot.shape));
  return specs;
}

class Model final : public Callee {
 public:
  Model(std::span<const std::byte> library, std::shared_ptr<const void> folder_owner)
      : folder_owner_(std::move(folder_owner)), library_(library) {}

  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model() override {
    if (graph_id_ != 0) close_(graph_id_);
  }

  // Apart from the constructor, so that a graph which fails halfway is still closed.
  Signature start(const HexagonOptions& options) {
    if (const int code = init_(&graph_id_, &input_, &output_, options.debug_level); code != 0) {
      fail(Fault::kDevice, "dlr_hexagon_model_init failed with code {}; {}", code, log());
    }
    if (options.debug_level > 0) fmt::print(stderr, "Hexagon: {}\n", log());
    inputs_ = slots_of(describe_input_, options.declared.inputs);
    outputs_ = slots_of(describe_output_, options.declared.outputs);
    if (inputs_.empty() || outputs_.empty() || input_ == nullptr || output_ == nullptr) {
      fail(Fault::kModel, "its library gives no input or no output");
    }
    return {specs_of(inputs_), specs_of(outputs_)};
  }

  std::vector<Datum> call(const Call& call) const override {
    if (inputs_.size() > 1 || outputs_.size() > 1) {
      fail(Fault::kModel,
           "it has {} inputs and {} outputs, but Hexagon's interface has one buffer for each side "
           "and does not say how several tensors share it",
           inputs_.size(), outputs_.size());
    }
    Tensor result(outputs_[0].dtype, outputs_[0].shape, call.allocator, "the results");
    const std::lock_guard lock(buffers_);
    std::copy_n(call.tensor(0).data<uint8_t>(), call.tensor(0).bytes(), input_);
    if (const int code = exec_(graph_id_, input_, output_); code != 0) {
      fail(Fault::kDevice, "dlr_hexagon_model_exec failed with code {}; {}", code, log());
    }
    std::copy_n(output_, result.bytes(), result.data<uint8_t>());
    return {std::move(result)};
  }

 private:
  std::string log() const {
    constexpr int kLogBytes = 2 << 20;
    std::string text(kLogBytes + 1, '\0');
    const int code = get_log_(graph_id_, reinterpret_cast<unsigned char*>(text.data()), kLogBytes);
    text.resize(text.find('\0'));
    text.resize(text.find_last_not_of(" \n") + 1);
    return code != 0 || text.empty() ? "it left no log" : "its log reads: " + text;
  }

  std::shared_ptr<const void> folder_owner_;
  Library library_;
  int (*init_)(int*, uint8_t**, uint8_t**,
               int) = library_.get<int(int*, uint8_t**, uint8_t**, int)>("dlr_hexagon_model_init");
  int (*exec_)(int, uint8_t*,
               uint8_t*) = library_.get<int(int, uint8_t*, uint8_t*)>("dlr_hexagon_model_exec");
  void (*close_)(int) = library_.get<void(int)>("dlr_hexagon_model_close");
  int (*get_log_)(int, unsigned char*,
                  int) = library_.get<int(int, unsigned char*, int)>("dlr_hexagon_nn_getlog");
  Describe* describe_input_ = library_.get<Describe>("dlr_hexagon_input_spec");
  Describe* describe_output_ = library_.get<Describe>("dlr_hexagon_output_spec");

  int graph_id_ = 0;
  std::vector<Slot> inputs_;
  std::vector<Slot> outputs_;

  mutable ForkSafeMutex buffers_;
  uint8_t* input_ = nullptr;
  uint8_t* output_ = nullptr;
};

}  // namespace

EntryPoint open_hexagon(std::span<const std::byte> library, const HexagonOptions& options) {
  if (options.skeleton_folder) os::set_environment("ADSP_LIBRARY_PATH", *options.skeleton_folder);
  auto model = std::make_shared<Model>(library, options.folder_owner);
  Signature signature = model->start(options);
  return {std::move(model), std::move(signature)};
}

}  // namespace sprat::foreign
