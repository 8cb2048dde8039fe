# frozen_string_literal: true

# calls FORM MODEL SIZE...: see Caller in programs.py.
require "sprat"
require "sprat/strided"

form, path, *sizes = ARGV
shape = sizes.map(&:to_i)
model = Sprat::Model.new(path, threads: 1)
bytes = [0.5].pack("f") * shape.inject(:*)
tensor = Sprat::Tensor.new(bytes, :float32, shape)
x = case form
    when "string" then bytes
    when "view" then Strided.new(bytes, "f", shape, nil, 0)
    when "nested" then tensor.to_a
    else tensor
    end
output_type = x.equal?(tensor) ? :tensor : :ruby

repeat = lambda do |count|
  failures = 0
  count.times do
    model.predict({x:}, output_type:)
  rescue Sprat::InputError
    failures += 1
  end
  failures
end
in_two_threads = ->(count) { Array.new(2) { Thread.new(count / 2, &repeat) }.sum(&:value) }

$stdout.sync = true
$stdin.each_line do |line|
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  failures = (form == "threads" ? in_two_threads : repeat).call(Integer(line))
  puts "#{Process.clock_gettime(Process::CLOCK_MONOTONIC) - start} #{failures}"
end
