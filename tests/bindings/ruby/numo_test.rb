# frozen_string_literal: true

require_relative "helper"

# Debian has no Numo, so this stands in for the few of its methods that Sprat calls.
module Numo
  NArray = Struct.new(:to_binary, :shape) do
    def self.from_binary(bytes, shape) = new(bytes, shape)
  end
  %i[SFloat DFloat SComplex DComplex Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64 Bit]
    .each { const_set(_1, Class.new(NArray)) }

  def UInt8.cast(bits) = new(bits.to_binary.unpack1("b*").chars.map(&:to_i).pack("C*"), bits.shape)
end

class NumoTest < SpratTest
  def test_arrays_go_in_and_come_out
    results = model.predict(Numo::Int16.new(ROWS.flatten.pack("s*"), [2, 4]), output_type: :numo)
    assert_equal({"y" => Numo::SFloat.new(AFFINE["y"].flatten.pack("f*"), [2, 2])}, results)
  end

  def test_bits_are_spread_out
    assert_equal [true, false] * 4, through(:bool, Numo::Bit.new(["10101010"].pack("b*"), [8]))
  end

  def test_types_that_numo_lacks_are_widened
    assert_equal Numo::SFloat.new([0.5].pack("f"), [1]),
                 through(:float16, [0.5], output_type: :numo)
    assert_equal Numo::Int8.new([-8].pack("c"), [1]), through(:int4, [-8], output_type: :numo)
    assert_equal Numo::UInt8.new("\1", [1]), through(:bool, [true], output_type: :numo)
  end
end
