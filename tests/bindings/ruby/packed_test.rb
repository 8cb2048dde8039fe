# frozen_string_literal: true

require "fiddle"
require_relative "helper"

class PackedTest < SpratTest
  BYTES = ROWS.flatten.pack("f*").freeze

  def test_a_string_fills_the_one_free_axis
    assert_equal AFFINE, model.predict(BYTES)
    assert_equal AFFINE, model(shapes: {x: [2, 4]}).predict({x: "-#{BYTES}".b[1..]})
  end

  def test_a_string_that_leaves_a_doubt
    assert_fails(/has 31 bytes.*a multiple of 16 bytes of float32/) { model.predict(BYTES[1..]) }
    assert_fails(/takes 16 bytes/) { model(shapes: {x: [1, 4]}).predict(BYTES) }
    assert_fails(/is text/) { model.predict("sixteen letters!") }
    assert_fails(/give a Sprat::Tensor/) { through(:float32, BYTES) }
    assert_fails(/give a Sprat::Tensor/) { model("detector").predict(BYTES * 3) }
  end

  def test_a_tensor_keeps_the_bytes_that_it_was_given
    [2, 2000].each do |count|
      bytes = [1.5].pack("d") * count
      tensor = Sprat::Tensor.new(bytes, :float64, [count])
      bytes.setbyte(7, 0)
      assert_equal [1.5] * count, through(:float32, tensor)
    end
  end

  def test_bad_tensors
    assert_fails(/has 32 bytes.*takes 36/) { Sprat::Tensor.new(BYTES, :float32, [9]) }
    assert_fails(/cannot have shape/) { Sprat::Tensor.new(BYTES, :float32, [-2, -4]) }
    assert_raises(Sprat::LimitError) { Sprat::Tensor.new(BYTES, :int8, [2**62, 2**62]) }
    assert_raises(Sprat::LimitError) { Sprat::Tensor.new("a", :int8, [1] * 33) }
    assert_raises(ArgumentError) { Sprat::Tensor.new(BYTES, :string, [2]) }
    assert_raises(TypeError) { Sprat::Tensor.new(BYTES, :float32, [8.5]) }
    assert_raises(TypeError) { Sprat::Tensor.allocate }
    assert_raises(Sprat::UsageError) { through(:string, ["a"], output_type: :tensor).to_binary }
  end

  def test_a_result_is_packed_and_can_be_an_input
    y = model.predict(ROWS, output_type: :tensor)["y"]
    assert_equal [:float32, [2, 2], AFFINE["y"].flatten],
                 [y.dtype, y.shape, y.to_binary.unpack("f*")]
    assert_equal AFFINE["y"], through(:float64, y)
    assert_equal [[7, 8], [19, 8]], y.cast(:int32).to_a
  end

  def test_fiddle_reads_a_tensor_in_place
    Fiddle::MemoryView.export(model.predict(ROWS, output_type: :tensor)["y"]) do |view|
      assert_equal [[2, 2], [8, 4], 19.5, true],
                   [view.shape, view.strides, view[1, 0], view.readonly?]
    end
    half = Sprat::Tensor.new("ab", :float16, [])
    assert_raises(ArgumentError) { Fiddle::MemoryView.new(half) }
  end

  def test_fiddles_pointer_is_a_vector_of_bytes
    Fiddle::Pointer.malloc(3, Fiddle::RUBY_FREE) do |pointer|
      pointer[0, 3] = "abc"
      assert_equal "abc".bytes, through(:uint8, pointer)
    end
  end

  def test_views_of_any_strides
    {[[2, 4], nil, 0] => ROWS, [[4, 2], [4, 16], 0] => ROWS.transpose,
     [[2, 4], [-16, 4], 16] => ROWS.reverse, [[3, 2], [0, 8], 4] => [[2, 4]] * 3}
      .each do |layout, rows|
      assert_equal rows, through(:float32, Strided.new(BYTES, "f", *layout))
    end
  end

  def test_views_of_every_format
    %w[c C s S s< v l L i I V l! L! q Q j J e f d E].each do |format|
      numbers = [format.match?(/\A[csliqj]/) ? -3 : 200, 7]
      assert_equal numbers,
                   through(:float64, Strided.new(numbers.pack(format * 2), format, [2], nil, 0))
    end
    assert_equal [1 + 2i], through(:complex64, Strided.new(BYTES, "f2", [1], nil, 0))
  end

  def test_a_view_is_released_however_the_call_ends
    ["f", "g", "s>", "ff", "CCC", "fx"].each do |format|
      view = Strided.new(BYTES, format, [2], nil, 0)
      assert_fails(format == "f" ? /shape/ : /format "#{format}"/) { model.predict(view) }
      assert_equal 0, view.held
    end
  end
end
