# frozen_string_literal: true

module Sprat
  # Numo's arrays, for a program that has loaded Numo itself.
  module NumoArrays
    CLASSES = {
      float32: :SFloat, float64: :DFloat, complex64: :SComplex, complex128: :DComplex,
      int8: :Int8, int16: :Int16, int32: :Int32, int64: :Int64,
      uint8: :UInt8, uint16: :UInt16, uint32: :UInt32, uint64: :UInt64
    }.freeze

    module_function

    # Nil for any other object.
    def to_tensor(object)
      return unless defined?(::Numo::NArray) && object.is_a?(::Numo::NArray)

      # Numo::Bit keeps eight elements in a byte.
      array = object.is_a?(::Numo::Bit) ? ::Numo::UInt8.cast(object) : object
      dtype, = CLASSES.find { |_, name| array.is_a?(::Numo.const_get(name)) }
      Tensor.new(array.to_binary, dtype, array.shape) if dtype
    end

    def from_tensor(tensor)
      raise UsageError, 'Numo is not loaded: require "numo/narray"' unless defined?(::Numo::NArray)
      return ::Numo::RObject.cast(tensor.to_a) if tensor.dtype == :string

      held = CLASSES.key?(tensor.dtype) ? tensor : tensor.cast(wider(tensor.dtype))
      ::Numo.const_get(CLASSES.fetch(held.dtype)).from_binary(held.to_binary, held.shape)
    end

    def from_results(results)
      case results
      when Tensor then from_tensor(results)
      when Hash then results.transform_values { |item| from_results(item) }
      when Array then results.map { |item| from_results(item) }
      else results
      end
    end

    # For a type that Numo lacks, one that holds all its values.
    def wider(dtype)
      return :float32 if dtype.match?("float")

      dtype.start_with?("int") ? :int8 : :uint8
    end
  end
end
