# frozen_string_literal: true

# These tests run in the folder that binding_models.py fills.
require "minitest/autorun"
require "sprat"
require "sprat/strided"

class SpratTest < Minitest::Test
  ROWS = [[1, 2, 3, 4], [5, 6, 7, 8]].freeze
  AFFINE = {"y" => [[7.5, 8.0], [19.5, 8.0]]}.freeze
  FOR_EVER = {x: [1], trips: (2**63) - 1}.freeze

  def model(name = "model", **options) = Sprat::Model.new("#{name}.onnx", **options)

  # What comes out of a model of that type, which passes its input on.
  def through(type, input, **options) = model(type).predict({x: input}, **options).fetch("y")

  def assert_fails(pattern, error = Sprat::InputError, &)
    assert_match pattern, assert_raises(error, &).message
  end
end
