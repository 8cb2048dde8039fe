# frozen_string_literal: true

require_relative "helper"

class CollectorTest < SpratTest
  def move_everything = GC.verify_compaction_references(double_heap: true, toward: :empty)

  def stressed
    GC.stress = true
    yield
  ensure
    GC.stress = false
  end

  def test_every_form_under_stress
    cases = [["model", ROWS.flatten.pack("f*")], ["string", %w[a é]], ["map", {"a" => 0.5}],
             ["sequence", [[1.0], [2.0]]], ["classes", [[1, 0]]], ["complex128", [1i]]]
            .map { |name, x| [model(name), {x:}] }
    cases << [Sprat::Model.new("forest.json"), [{age: 20, city: "Zug"}]]
    predict_all = -> { cases.map { |model, inputs| model.predict(inputs) } }
    assert_equal predict_all.call, stressed(&predict_all)
  end

  def test_loading_and_failing_under_stress
    bytes = File.binread("model.onnx")
    stressed do
      affine = Sprat::Model.new(bytes, outputs: ["y"], shapes: {x: [2, nil]})
      assert_raises(Sprat::InputError) { affine.predict([[1], []]) }
      assert_equal AFFINE["y"], affine.predict(ROWS, output_type: :tensor)["y"].to_a
    end
  end

  def test_models_and_tensors_survive_compaction
    affine = model
    small = Array.new(100) { Sprat::Tensor.new([_1, 0, 0, 0].pack("f*"), :float32, [1, 4]) }
    move_everything
    assert_equal(Array.new(100) { {"y" => [[_1 + 0.5, 10]]} }, small.map { affine.predict(_1) })
  end

  def test_inputs_stay_as_they_were_throughout_a_run
    [1, 600].each do |count|
      looped = model("loop", shapes: {x: [count]})
      bytes = [2].pack("f") * count
      thread = Thread.new { looped.predict({x: bytes, trips: 300_000}) }
      Thread.pass until thread.stop?
      bytes.tr!("@", "A")
      move_everything
      assert_equal({"y" => [600_002] * count}, thread.value)
    end
  end
end
