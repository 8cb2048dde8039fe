# frozen_string_literal: true

module Sprat
  # Takes a forest's rows apart into columns. Matching them to features, and looking categories up,
  # is the library's work.
  class Rows
    # The number of rows, and each column as the extension takes it.
    def self.to_table(rows, input) = new(input).to_table(rows)

    def initialize(input)
      @input = input
    end

    def to_table(rows)
      named = columns_of(rows)
      [length(named.dig(0, 1)), named.map { |name, cells| [name, *column(cells)] }]
    end

    private

    def columns_of(rows)
      return rows.map { |name, cells| [name.to_s, cells] } if rows.is_a?(Hash)
      return columns_of_records(rows) if rows.is_a?(Array) && rows.all?(Hash)
      return columns_of_matrix(rows) if rows.is_a?(Array) && rows.all?(Array)

      refuse "must be an Array of rows, a Hash of columns or a Tensor, not this #{rows.class}"
    end

    def columns_of_records(records)
      keys = records.first.keys
      odd = records.index { |record| record.size != keys.size || !keys.all? { record.key?(_1) } }
      refuse "has other keys in row #{odd} than in row 0; a missing value is nil" if odd
      keys.map { |key| [key.to_s, records.map { |record| record[key] }] }
    end

    def columns_of_matrix(rows)
      sizes = rows.map(&:size).uniq
      refuse "is ragged: axis 1 has both #{sizes[0]} and #{sizes[1]} items" if sizes.size > 1
      rows.transpose.map { |cells| [nil, cells] }
    end

    def length(cells)
      return cells.size if cells.is_a?(Array)
      return 0 if cells.nil?
      return cells.shape.first.to_i if cells.respond_to?(:shape)

      refuse "has a column of type #{cells.class}; one row is given as [{name => value}]"
    end

    # A column that no model can read has no cells, and is an error only if this model needs it.
    def column(cells)
      return [cells] unless cells.is_a?(Array)
      return numbers(cells) if cells.all? { |cell| number?(cell) }
      return [nil] unless cells.all? { |cell| number?(cell) || text?(cell) }

      with_dictionary(cells) { |cell| spelt(cell) }
    end

    # A number among text must mean what it does among numbers, where 1.0 is the category "1".
    def spelt(cell)
      return cell.to_s unless cell.is_a?(Numeric) && cell.real?

      (cell.finite? && cell == cell.to_i ? cell.to_i : cell.to_f).to_s
    end

    # A missing value would make the column floats, which lose the last digits of an identifier.
    def numbers(cells)
      has_long = cells.any? { |cell| cell.is_a?(Integer) && cell.bit_length > Float::MANT_DIG }
      has_long && !cells.all?(Integer) ? with_dictionary(cells, &:itself) : [cells]
    end

    def with_dictionary(cells)
      places = {}
      codes = cells.map { |cell| missing?(cell) ? -1 : (places[yield cell] ||= places.size) }
      [codes, places.keys]
    end

    def number?(cell) = cell.is_a?(Numeric) || cell.nil? || cell == true || cell == false

    def text?(cell) = cell.is_a?(String) || cell.is_a?(Symbol)

    def missing?(cell) = cell.nil? || (cell.is_a?(Float) && cell.nan?)

    def refuse(reason) = raise(InputError, %(input "#{@input}" #{reason}))
  end
end
