# frozen_string_literal: true

module Sprat
  # Checks the options of Model.new, and puts them in the C interface's form.
  module Options
    AS_DECLARED = [-1, -1, -1].freeze
    SIZES = (0...(2**63))

    module_function

    def to_native(device: "cpu", precision: "fp32", cache: true, calibration: nil, threads: nil,
                  outputs: nil, shapes: nil, warmup: 0, optimize: true, memory_limit: nil)
      {
        device: Array(device).join(","), precision:, optimize:,
        cache: cache_folder(cache), calibration: calibration && path(calibration),
        threads: count(:threads, threads, 31), memory_limit: count(:memory_limit, memory_limit, 64),
        outputs: outputs ? names(outputs, "the model's own") : [],
        shapes: ranges(shapes || {}), warmup: integer(:warmup, warmup)
      }
    end

    def names(outputs, default)
      list = Array(outputs)
      raise UsageError, "outputs is empty; nil stands for #{default}" if list.empty?

      list
    end

    # A path is bytes, whatever its encoding.
    def path(name) = File.path(name).b

    def integer(name, value)
      raise TypeError, "#{name} takes an Integer, not #{value.inspect}" unless value.is_a?(Integer)

      value
    end

    # The number for a C field, in which zero stands for the default.
    def count(name, value, bits)
      return 0 if value.nil?
      return value if integer(name, value).between?(1, (2**bits) - 1)

      raise UsageError, "#{name} must be positive and below 2**#{bits}, not #{value}"
    end

    def cache_folder(cache)
      return if cache == true

      cache ? path(cache) : ""
    end

    def ranges(shapes)
      unless shapes.is_a?(Hash)
        raise TypeError, "shapes maps inputs' names to shapes, and is not a #{shapes.class}"
      end

      shapes.map do |name, axes|
        unless axes.is_a?(Array)
          raise InputError, %(the shape of input "#{name}" is #{axes.inspect}, not a list of axes)
        end

        [name, axes.map { |axis| range(name, axis) }]
      end
    end

    def range(name, axis)
      return AS_DECLARED if axis.nil?

      sizes = axis.is_a?(Array) ? axis.dup : [axis] * 3
      return sizes if sizes.size == 3 && sizes.all?(Integer) && sizes.all?(SIZES)

      raise InputError, "an axis of input \"#{name}\" is given as #{axis.inspect}, " \
                        "but must be a size, [min, opt, max] or nil"
    end
  end
end
