# frozen_string_literal: true

require "bigdecimal"
require_relative "helper"

class ForestTest < SpratTest
  PEOPLE = [{city: "Zug", age: 20}, {city: :Lima, age: nil}, {city: "Oslo", age: 65.5}].freeze

  def setup
    @forest = Sprat::Model.new("forest.json")
  end

  def assert_scores(rows)
    scores = @forest.predict({data: rows}).fetch("prediction")
    expected = JSON.parse(File.read("scores.json"))
    assert_equal expected.size, scores.size
    expected.zip(scores) { |theirs, ours| assert_in_epsilon theirs, ours, 2e-6 }
  end

  def test_a_matrix_with_missing_values = assert_scores([[20, 2], [nil, 0], [65.5, 1]])

  def test_a_matrix_with_categories = assert_scores(PEOPLE.map { _1.values_at(:age, :city) })

  def test_records = assert_scores(PEOPLE)

  def test_no_rows = assert_equal({"prediction" => []}, @forest.predict([]))

  def test_columns_that_the_model_does_not_know_may_hold_anything
    assert_scores(PEOPLE.map { _1.merge(seen: Time.now, id: 2**62) })
  end

  def test_columns_packed_or_not
    ages = Sprat::Tensor.new([20, Float::NAN, 65.5].pack("f*"), :float32, [3])
    assert_scores({"age" => ages, city: %w[Zug Lima Oslo]})
  end

  def test_nil_is_a_missing_category
    by_name, by_code = [[{age: 30, city: nil}, {age: 30, city: "Zug"}], [[30, nil], [30, 2]]]
                       .map { @forest.predict(_1) }
    assert_equal by_code, by_name
  end

  def test_a_large_integer_beside_a_missing_value
    exact, rounded = [(2**60) + 1, 2.0**60].map { @forest.predict([[_1, 2], [nil, 0]]) }
    assert_equal rounded, exact
  end

  def test_a_number_among_text_means_what_it_does_among_numbers
    numbers = [20.0, Rational(131, 2), BigDecimal("1e30"), Float::MIN]
    alone, mixed = [20, "20"].map { |age| @forest.predict([*numbers, age].map { [_1, "Zug"] }) }
    assert_equal alone, mixed
    # XGBoost's categories here are names, so it shows how it read the cell.
    assert_fails(/has "1", /) { @forest.predict([{age: 1, city: 1.0}, {age: 1, city: "Zug"}]) }
  end

  def test_a_forest_loads_from_the_text_of_its_file
    @forest = Sprat::Model.new(File.read("forest.json", encoding: "UTF-8"))
    assert_scores(PEOPLE)
  end

  def test_rows_that_leave_a_doubt
    {[[1, "Zug"], [2]] => /ragged/, [PEOPLE[0], {city: "Zug", Age: 1}] => /other keys in row 1/,
     PEOPLE[0] => /one row is given as/, [1.0, 2.0].pack("f*") => /not this String/,
     [{age: Time.now, city: "Zug"}] => /"age" has a type/, [{age: "old", city: "Zug"}] => /"old"/,
     {age: [1], city: %w[Zug Zug]} => /has 2 rows/}.each do |rows, pattern|
      assert_fails(pattern) { @forest.predict({data: rows}) }
    end
  end
end
