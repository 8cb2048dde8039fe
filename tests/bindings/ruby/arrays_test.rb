# frozen_string_literal: true

require "bigdecimal"
require_relative "helper"

class ArraysTest < SpratTest
  def test_results_are_rubys_own_types
    {bool: [true, false], int8: [-128], uint64: [(2**64) - 1], int64: [-2**63, 2**62], int4: [-8],
     float16: [0.5], bfloat16: [3.0], float8_e5m2: [1.5], complex64: [Complex(1.0, -2.0)],
     string: ["é", ""], float64: 0.1, float32: [[], []]}.each do |type, input|
      assert_operator input, :eql?, through(type, input)
    end
  end

  def test_kinds_of_number_can_be_mixed
    mixed = [1, true, 2.5, Rational(1, 4), BigDecimal("0.5"), 2**70]
    assert_equal [1, 1, 2.5, 0.25, 0.5, 2**70], through(:float64, mixed)
    assert_equal [1, 2**63], through(:uint64, [1, 2**63])
    assert_equal [(2**53) + 1], through(:int64, [BigDecimal((2**53) + 1)])
  end

  def test_no_integer_is_rounded_on_the_way
    [[(2**53) + 1, 1.0], [-1, (2**63) + 1], [(2**64) + 1], [-(2**63) - 1]].each do |numbers|
      assert_fails(/holds -?\d{16,}, which no type holds/) { through(:int64, numbers) }
    end
  end

  def test_no_fraction_becomes_an_integer
    [BigDecimal("1.00000000000000000001"), BigDecimal("1e-400"), Rational((2**54) + 1, 2),
     Rational(1, 2), BigDecimal("1e30")].each do |number|
      assert_fails(/cannot hold/) { through(:int64, [number]) }
    end
    assert_equal [3, (2**64) - 1], through(:uint64, [Rational(3), BigDecimal((2**64) - 1)])
  end

  def test_a_fraction_of_any_size_is_rounded_as_a_float_is
    assert_equal [1e30, 2.0**53], through(:float64, [BigDecimal("1e30"), Rational((2**54) + 1, 2)])
  end

  def test_no_integer_is_rounded_to_a_complex_number
    assert_fails(/holds 16777217/) { through(:complex64, [(2**24) + 1]) }
    assert_fails(/cannot hold/) { through(:complex128, [Complex(0, (2**53) + 1)]) }
    assert_equal [Complex(2**24, 0.5)], through(:complex64, [Complex(2**24, 0.5)])
  end

  def test_text_of_any_encoding_is_given_in_utf8
    texts = [:name, "é".encode("ISO-8859-1"), "é".encode("UTF-16LE"), "\xFF".b]
    assert_equal ["name", "é", "é", "\xFF"], through(:string, texts)
    assert_equal "alone", through(:string, "alone")
  end

  def test_ragged_arrays
    assert_fails(/"x" is ragged: axis 1 has both 2 and 1/) { through(:int64, [[1, 2], [3]]) }
    assert_fails(/ragged/) { through(:int64, [[1], 2]) }
    assert_fails(/ragged/) { through(:string, ["a", ["b"]]) }
    assert_fails(/ragged/) { through(:int64, [[], [1]]) }
  end

  def test_arrays_that_contain_themselves
    assert_fails(/contains itself/) { through(:int64, [].tap { _1 << _1 }) }
    assert_fails(/ragged/) { through(:int64, [[1]].tap { _1 << _1 }) }
    assert_fails(/contains itself/) { through(:sequence, [].tap { _1 << _1 }) }
  end

  def test_arrays_that_spell_more_than_memory_holds
    [[0], []].each do |row|
      huge = 8.times.inject(row) { |inner, _| [inner] * 1000 }
      assert_fails(/memory limit/, Sprat::LimitError) { through(:int64, huge) }
    end
    limited = model("string", memory_limit: 10**6)
    assert_raises(Sprat::LimitError) { limited.predict(["x" * 10_000] * 1000) }
  end

  def test_wrong_types
    [nil, "1", :one, {}, Complex(1, 1), BasicObject.new].each do |item|
      assert_fails(/holds an item of type \w+, but the model takes numbers/) do
        through(:float32, [1, item])
      end
    end
    assert_fails(/type Integer, but the model takes strings/) { through(:string, [1]) }
    assert_fails(/type BasicObject/) { through(:float32, BasicObject.new) }
    assert_fails(/type Range/) { through(:int64, 1..3) }
    assert_fails(/type Array, but the model takes a Hash/) { through(:map, []) }
    assert_fails(/type Hash, but the model takes an Array/) { through(:sequence, {}) }
  end

  def test_wrong_names
    assert_fails(/1 is not a name/) { model.predict({1 => ROWS}) }
    assert_fails(/is not a name/) { model.predict({"x\0" => ROWS}) }
    assert_fails(/given twice/) { model.predict({x: ROWS, "x" => ROWS}) }
  end

  def test_an_array_that_changes_while_it_is_read
    numbers = Array.new(1000, 0.5)
    numbers[1] = Class.new(Numeric) { define_method(:to_f) { numbers.clear && 0.5 } }.new
    assert_fails(/ragged/) { through(:float32, numbers) }
  end

  def test_random_arrays_come_back_as_they_went
    random = Random.new(0)
    identity = model("float64")
    200.times do
      shape = Array.new(random.rand(5)) { random.rand(1..4) }
      flat = Array.new(shape.inject(1, :*)) { [random.rand, random.rand(-9..9)].sample(random:) }
      nested = shape.reverse.inject(flat) { |items, size| items.each_slice(size).to_a }.first
      assert_equal nested, identity.predict(nested)["y"]
    end
  end
end
