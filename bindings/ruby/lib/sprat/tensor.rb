# frozen_string_literal: true

module Sprat
  # Packed elements in row-major order, which never change. Other libraries can read them in place
  # through MemoryView.
  #
  #   Sprat::Tensor.new(pixels.pack("f*"), :float32, [1, 3, 224, 224])
  class Tensor
    def to_numo = NumoArrays.from_tensor(self)

    def inspect = "#<#{self.class} #{dtype} #{shape}>"
  end
end
