// Convolutions in float16 through cuDNN.
#pragma once

#include <map>
#include <mutex>

#include "gpu/hosts/cuda/cudnn_descriptor.h"
#include "gpu/hosts/cuda/driver_api.h"

namespace sprat::gpu::cuda {

class Cudnn {
 public:
  explicit Cudnn(void* context);

  std::optional<Routine> plan(const Convolution& problem, Address bias) const;

 private:
  void* context_;
  Owned handle_;

  // A plan takes milliseconds to make, and a network repeats its layers. By problem and bias.
  mutable std::map<std::pair<Convolution, bool>, std::optional<dnn::Descriptor>> plans_;

  // Neither a handle nor a plan may be used by two threads at once. Replays do not take this.
  mutable std::mutex mutex_;
};

}  // namespace sprat::gpu::cuda
