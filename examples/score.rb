# frozen_string_literal: true

# Scores a CSV file with a forest, whose features are found by the names in the header:
#   ruby score.rb model.json rows.csv > scores.csv
require "csv"
require "sprat"

model_path, rows_path = ARGV
Sprat::Model.open(model_path) do |model|
  # The cells stay text, since only the model knows whether "007" is a number or a category.
  rows = CSV.foreach(rows_path, headers: true, skip_blanks: true, encoding: "bom|utf-8")
  rows.each_slice(10_000) do |batch|
    scores = model.predict(batch.map(&:to_h)).fetch("prediction")
    scores.each { |score| puts Array(score).to_csv }
  end
end
