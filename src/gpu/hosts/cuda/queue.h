#pragma once

#include <vector>

#include "gpu/hosts/cuda/driver_api.h"

namespace sprat::gpu::cuda {

class CudaKernel : public Kernel {
 public:
  CudaKernel(void* context, const std::string& name, std::string binary);

  std::string binary() const override { return binary_; }
  void* function() const { return function_; }

 private:
  std::string binary_;
  Owned module_;
  void* function_ = nullptr;
};

// A stream, with the pinned memory that its transfers go through.
class CudaQueue : public Queue {
 public:
  explicit CudaQueue(void* context);

  void launch(const Kernel& kernel, Grid grid, std::span<const Argument> arguments) override;
  void fill(Address target, uint8_t byte, size_t bytes) override;
  void copy(Address target, Address source, size_t bytes) override;
  void upload(Address target, const void* source, size_t bytes, Team& team) override;
  void download(void* target, Address source, size_t bytes) override;
  void finish() override;
  void await_caller() override;
  std::unique_ptr<Recording> record(const std::function<void()>& body) override;
  void replay(const Recording& recording) override;

  void* context() const { return context_; }
  void* stream() const { return stream_.get(); }

  // Where cuDNN keeps the handle that is tied to this stream.
  Owned& cudnn_handle() { return cudnn_handle_; }

 private:
  struct Download {
    void* target;
    const void* staged;
    size_t bytes;
  };

  std::byte* stage(size_t bytes);

  void* context_;
  Owned stream_;
  Owned caller_event_;
  Owned staging_;
  Owned cudnn_handle_;
  size_t staged_bytes_ = 0;
  std::vector<Download> downloads_;
};

}  // namespace sprat::gpu::cuda
