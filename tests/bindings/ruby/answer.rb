# frozen_string_literal: true

# Answers the shared cases from Ruby; see ../README.md. Given "nested", it passes nested Arrays.
require "sprat"

NESTED = ARGV == ["nested"]
WORDS = $stdin.read.split

def word = WORDS.shift
def number = Integer(word)
def list(&) = Array.new(number, &)
def read_bytes = [word[1..]].pack("H*")
def unless_empty(items) = items.empty? ? nil : items

def read_strings(shape)
  if shape.empty?
    read_bytes
  else
    Array.new(shape[0]) do
      read_strings(shape[1..])
    end
  end
end

def plain(value) = value.is_a?(Sprat::Tensor) ? value.to_a : value

def read_tensor
  dtype = word
  shape = list { number }
  return read_strings(shape) if dtype == "string"

  tensor = Sprat::Tensor.new(read_bytes, dtype, shape)
  # Arrays cannot show the axes after an empty one.
  NESTED && !shape.include?(0) ? tensor.to_a : tensor
end

def read_value
  case word
  when "tensor" then read_tensor
  when "sequence" then list { read_value }
  when "map" then list { plain(read_value) }.transpose.to_h
  when "optional" then list { read_value }.first
  when "table" then number && list { [word, read_value] }.to_h
  end
end

def hex(bytes) = "x#{bytes.unpack1("H*")}"

def vector(items)
  head = ["tensor", {String => :string, Integer => :int64, Float => :float32}[items[0].class]]
  return [head, 1, items.size, items.map { hex(_1) }] if items[0].is_a?(String)

  [head, 1, items.size, hex(items.pack(items[0].is_a?(Float) ? "f*" : "q*"))]
end

def show(value)
  case value
  when nil then ["optional", 0]
  when Array then ["sequence", value.size, value.map { show(_1) }]
  when Hash then ["map", 2, vector(value.keys), vector(value.values)]
  else ["tensor", value.dtype, value.shape.size, value.shape, elements(value)]
  end
end

def elements(tensor)
  tensor.dtype == :string ? [tensor.to_a].flatten.map { hex(_1) } : hex(tensor.to_binary)
end

until WORDS.empty?
  path = word
  options = {device: word, memory_limit: number.nonzero?, outputs: unless_empty(list { word })}
  shapes = list { [word, list { [number, number, number].then { _1 unless _1[0].negative? } }] }
  run = {timeout: Float(word).nonzero?, outputs: unless_empty(list { word }), output_type: :tensor}
  inputs = list { [word, read_value] }.to_h
  begin
    results = Sprat::Model.open(path, shapes: shapes.to_h, **options) { _1.predict(inputs, **run) }
    puts ["ok", results.map { |name, value| [name, show(value)] }].flatten.join(" ")
  rescue Sprat::Error => e
    puts "error #{e.class.name.delete_prefix("Sprat::").delete_suffix("Error")} #{hex(e.message)}"
  end
end
