# frozen_string_literal: true

require "pathname"
require "stringio"
require_relative "helper"

class ModelTest < SpratTest
  def test_every_kind_of_source
    bytes = File.binread("model.onnx")
    File.open("model.onnx") do |file|
      ["model.onnx", "model.onnx".b, Pathname("model.onnx"), file, StringIO.new(bytes), bytes,
       File.read("model.onnx")].each do |source|
        assert_equal AFFINE, Sprat::Model.new(source).predict(ROWS)
      end
    end
    assert_fails(/a path, an IO or a binary String, not Integer/, TypeError) { Sprat::Model.new(1) }
  end

  def test_bytes_need_the_folder_of_their_external_weights
    bytes = File.binread("external.onnx")
    assert_raises(Sprat::ModelError) { Sprat::Model.new(bytes) }
    assert_equal AFFINE, Sprat::Model.new(bytes, external_data: Pathname(".")).predict(ROWS)
  end

  def test_facts
    affine = model(threads: 1, memory_limit: 2**30, shapes: {x: [[1, 2, 8], nil]})
    assert_equal ["x", :tensor, :float32, ["batch", 4], nil, [[1, 2, 8], [4, 4, 4]], false],
                 affine.inputs[0].to_a
    assert_equal({"author" => "Zoë", "classes" => "2"}, affine.metadata)
    assert_equal ["onnx", "cpu", 1, 2**30, "test"],
                 [affine.format, affine.device, affine.threads, affine.memory_limit,
                  affine.header["graph_name"]]
    assert_equal "#<Sprat::Model (x) -> (y) on cpu>", affine.inspect
  end

  def test_containers_describe_their_items
    map = model("map").inputs[0]
    assert_equal %i[map string float32], [map.kind, map.dtype, map.element.dtype]
    assert_nil model("sequence").inputs[0].dtype
  end

  def test_a_device_that_is_passed_over_is_reported
    affine = model(device: ["cuda:99", :cpu], precision: :fp32, cache: false)
    assert_equal ["cpu", ["device"]], [affine.device, affine.placement.map(&:kind)]
    assert_fails(/fp8/, Sprat::Error) { model(precision: "fp8") }
  end

  def test_warming_up_compiles_before_the_first_run
    compiled = [0, 1].map { model(warmup: _1, shapes: {"x" => [[1, 2, 4], 4]}).statistics }
    assert_operator compiled[0][:shapes_bound], :<, compiled[1][:shapes_bound]
  end

  def test_profile_shows_what_was_fused
    assert_equal [%w[multiply y]], model.profile(ROWS).steps.map(&:nodes)
    assert_equal [true, true], model(optimize: false).profile(ROWS).steps.map(&:plain)
  end

  def test_an_input_that_no_output_needs_is_ignored
    part = model("two", outputs: :a)
    assert_equal [false, true], part.inputs.map(&:unused)
    assert_equal({"a" => [1.0]}, part.predict({a: [1], b: Object.new}))
  end

  def test_bad_options
    assert_fails(/threads must be positive/, Sprat::UsageError) { model(threads: 0) }
    assert_fails(/takes an Integer, not 1.5/, TypeError) { model(threads: 1.5) }
    assert_fails(/true or false, not "no"/, Sprat::UsageError) { model(allow_native_code: "no") }
    assert_fails(/outputs is empty/, Sprat::UsageError) { model(outputs: []) }
    assert_fails(/is given as -1/) { model(shapes: {x: [-1, 4]}) }
    assert_fails(/not a list of axes/) { model(shapes: {x: 4}) }
    assert_fails(/1 is not a name/) { model(outputs: [1]) }
    assert_fails(/thread/, ArgumentError) { model(thread: 1) }
  end

  def test_bad_options_of_a_run
    assert_fails(/must be positive, not 0/, Sprat::UsageError) { model.predict(ROWS, timeout: 0) }
    assert_raises(TypeError) { model.predict(ROWS, timeout: "1") }
    assert_raises(TypeError) { model.predict(ROWS, cancel: true) }
    assert_raises(ArgumentError) { model.predict(ROWS, output_type: :packed) }
  end

  def test_a_closed_model_refuses_and_its_results_stay_valid
    affine, result = Sprat::Model.open("model.onnx") do |model|
      [model, model.predict(ROWS, output_type: :tensor)]
    end
    assert_predicate affine, :closed?
    affine.close
    [[:predict, ROWS], [:profile, ROWS], [:placement], [:statistics]].each do |call|
      assert_fails(/\Athe model is closed\z/, Sprat::UsageError) { affine.public_send(*call) }
    end
    assert_equal AFFINE, result.transform_values(&:to_a)
  end

  def test_describing_a_model_that_cannot_be_loaded
    description = Sprat.describe("unsupported.onnx")
    assert_equal [2, [2]], [description.unsupported.size, description.inputs[0].shape]
    assert_equal 5, Sprat.describe("forest.json").forest["trees"]
  end

  def test_devices
    assert Sprat.devices.find { _1.name == "cpu" }.available
  end
end
