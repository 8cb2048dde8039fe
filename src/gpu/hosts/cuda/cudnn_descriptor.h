#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "gpu/hosts/cuda/cudnn_api.h"
#include "gpu/hosts/drivers.h"

namespace sprat::gpu::cuda::dnn {

// Opens cuDNN on first use.
const Api& api();

template <class Signature, class... Arguments>
void must(const Entry<Signature>& entry, Arguments... arguments) {
  if (const int status = entry(arguments...); status != 0) {
    fail(Fault::kDevice, "{} failed: {}", entry.name(), api().cudnnGetErrorString(status));
  }
}

// cuDNN describes everything by a typed bag of attributes. Copies share one, and it keeps alive the
// descriptors that it refers to.
class Descriptor {
 public:
  explicit Descriptor(int type) : state_(std::make_shared<State>()) {
    must(api().cudnnBackendCreateDescriptor, type, &state_->handle);
  }

  void* handle() const { return state_->handle; }

  template <class T>
  Descriptor& set(int name, int type, const std::vector<T>& values) {
    must(api().cudnnBackendSetAttribute, handle(), name, type, values.size(), values.data());
    return *this;
  }

  template <class T>
  Descriptor& set(int name, int type, T value) {
    must(api().cudnnBackendSetAttribute, handle(), name, type, 1, &value);
    return *this;
  }

  Descriptor& link(int name, const std::vector<Descriptor>& others) {
    state_->linked.insert(state_->linked.end(), others.begin(), others.end());
    return set(name, kAsDescriptor, handles_of(others));
  }

  // Up to `most` values.
  template <class T>
  std::vector<T> get(int name, int type, int64_t most) const {
    std::vector<T> values(most);
    values.resize(read(name, type, most, values.data()));
    return values;
  }

  // Up to `most` descriptors of the given type.
  std::vector<Descriptor> get_linked(int name, int type, int64_t most) const {
    std::vector<Descriptor> found;
    for (int64_t i = 0; i < most; ++i) found.emplace_back(type).state_->linked.push_back(*this);
    found.erase(found.begin() + read(name, kAsDescriptor, most, handles_of(found).data()),
                found.end());
    return found;
  }

  // False if cuDNN does not support what has been described.
  bool try_finalize() const { return api().cudnnBackendFinalize(handle()) == 0; }

  Descriptor finalized() const {
    must(api().cudnnBackendFinalize, handle());
    return *this;
  }

 private:
  struct State {
    void* handle = nullptr;
    std::vector<Descriptor> linked;

    ~State() {
      if (handle != nullptr && !drivers_are_lost()) api().cudnnBackendDestroyDescriptor(handle);
    }
  };

  static std::vector<void*> handles_of(const std::vector<Descriptor>& descriptors) {
    std::vector<void*> handles;
    handles.reserve(descriptors.size());
    for (const Descriptor& descriptor : descriptors) handles.push_back(descriptor.handle());
    return handles;
  }

  int64_t read(int name, int type, int64_t most, void* target) const {
    int64_t count = 0;
    must(api().cudnnBackendGetAttribute, handle(), name, type, most, &count, target);
    return std::min(count, most);
  }

  std::shared_ptr<State> state_;
};

}  // namespace sprat::gpu::cuda::dnn
