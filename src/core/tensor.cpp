#include "core/tensor.h"

#include "core/checked.h"

namespace sprat {

Tensor::Tensor(DType dtype, Shape shape, const Allocator& allocator, std::string_view purpose)
    : dtype_(dtype),
      shape_(std::move(shape)),
      buffer_(std::make_shared<Buffer>(allocator.allocate(byte_size(dtype, shape_), purpose))),
      data_(buffer_->data()) {}

// The characters follow the elements in the same buffer.
Tensor Tensor::of_texts(std::span<const Text> texts, Shape shape, const Allocator& allocator) {
  size_t bytes = texts.size_bytes();
  for (const Text& text : texts) bytes = checked_add(bytes, text.size);
  Tensor tensor = borrow(DType::kString, std::move(shape), nullptr);
  tensor.buffer_ = std::make_shared<Buffer>(allocator.allocate(bytes, "strings"));
  tensor.data_ = tensor.buffer_->data();
  Text* element = tensor.data<Text>();
  char* characters = tensor.data<char>() + texts.size_bytes();
  for (const Text& text : texts) {
    *element++ = {characters, text.size};
    characters = std::copy_n(text.data, text.size, characters);
  }
  return tensor;
}

Tensor Tensor::borrow(DType dtype, Shape shape, const void* data) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.shape_ = std::move(shape);
  tensor.data_ = const_cast<void*>(data);
  return tensor;
}

Tensor Tensor::copy(const Allocator& allocator, std::string_view purpose) const {
  if (dtype_ == DType::kString) return of_texts(elements<Text>(), shape_, allocator);
  Tensor result(dtype_, shape_, allocator, purpose);
  std::copy_n(data(), bytes(), result.data());
  return result;
}

void Tensor::unshare(const Allocator& allocator) {
  if (buffer_.use_count() != 1) *this = copy(allocator, "the results");
}

Tensor Tensor::row(int64_t index) const {
  Tensor result = reshaped({shape_.begin() + 1, shape_.end()});
  result.data_ = data() + index * result.bytes();
  return result;
}

Tensor Tensor::reshaped(Shape shape) const {
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

}  // namespace sprat
