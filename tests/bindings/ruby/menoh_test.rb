# frozen_string_literal: true

require "sprat/menoh"
require_relative "helper"

class MenohTest < SpratTest
  OPTIONS = {backend: "mkldnn", input_layers: [{name: "x", dims: [2, 4]}],
             output_layers: %w[y product]}.freeze
  DATA = [{name: "x", data: ROWS.flatten}].freeze
  RESULTS = [{name: "y", shape: [2, 2], data: AFFINE["y"]},
             {name: "product", shape: [2, 2], data: [[7, -2], [19, -2]]}].freeze

  def made(name = "model",
           **changes)
    Menoh::Menoh.new("#{name}.onnx").make_model(**OPTIONS, **changes)
  end

  def test_results_are_nested_and_in_the_order_asked_for
    assert_equal RESULTS, made.run(DATA)
    assert_equal RESULTS, made(backend: "mkldnn_with_generic_fallback").run(DATA)
  end

  def test_each_call_yields_its_result
    yielded = nil
    Menoh::Menoh.new("model.onnx") do |graph|
      graph.make_model(OPTIONS) { |model| model.run(DATA) { |results| yielded = results } }
    end
    assert_equal RESULTS, yielded
  end

  def test_any_type_and_rank
    {[] => 0, [3] => [0, 1, 2], [2, 1, 2] => [[[0, 1]], [[2, 3]]]}.each do |dims, data|
      model = made("int64", input_layers: [{name: "x", dims:}], output_layers: ["y"])
      assert_equal [{name: "y", shape: dims, data:}], model.run([{name: "x", data: [data].flatten}])
    end
  end

  def test_errors
    %w[absent.onnx notes.txt].each do |file|
      assert_raises(ArgumentError) do
        Menoh::Menoh.new(file)
      end
    end
    [{backend: nil}, {input_layers: []}, {output_layers: ["z"]}].each do |changes|
      assert_raises(Sprat::Error) { made(**changes) }
    end
    assert_fails(/flat Array of 8/) { made.run([{name: "x", data: [1]}]) }
    assert_fails(/not an input layer/) { made.run([{name: "z", data: [1]}]) }
  end
end
