#pragma once

#include <unordered_map>

#include "core/tensor.h"
#include "formats/bytes.h"
#include "formats/onnx/external_data.h"
#include "formats/onnx/proto.h"

namespace sprat::onnx {

// The size of a tensor's raw data, in which types narrower than a byte are packed.
size_t stored_bytes(const TensorProto& proto);

// Copies a model's tensors out of its files. Nothing is allocated until the data is known to be
// there, so a small file cannot claim much memory but through a sparse tensor.
class TensorReader {
 public:
  TensorReader(const SourceBytes& bytes, const DataFolders& folders, Allocator allocator)
      : bytes_(bytes), external_(folders), allocator_(std::move(allocator)) {}

  const Allocator& allocator() const { return allocator_; }

  // The element type must be a known one. The copies of a function's tensor share their elements.
  Tensor read(const TensorProto& proto);

 private:
  Tensor read_afresh(const TensorProto& proto);
  Tensor read_bytes(const TensorProto& proto, DType dtype, const Shape& shape);
  Tensor read_sparse(const TensorProto& proto);

  const SourceBytes& bytes_;
  ExternalData external_;
  Allocator allocator_;
  std::unordered_map<const char*, Tensor> tensors_;  // By where their messages start.
};

}  // namespace sprat::onnx
