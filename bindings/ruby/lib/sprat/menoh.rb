# frozen_string_literal: true

require_relative "../sprat"

# The interface of the Menoh gem, for programs that were written for it.
module Menoh
  # A model file, from which any number of models can be made.
  class Menoh
    def initialize(file)
      @path = File.expand_path(file)
      begin
        Sprat.describe(@path)
      rescue Sprat::ModelError => e
        raise ArgumentError, e.message
      end
      yield self if block_given?
    end

    def make_model(options)
      model = MenohModel.new(@path, options)
      yield model if block_given?
      model
    end
  end

  # A model of fixed shapes, whose outputs are any of the file's tensors.
  class MenohModel
    BACKENDS = %w[mkldnn mkldnn_with_generic_fallback].freeze

    def initialize(path, options)
      backend, inputs, outputs = options.values_at(:backend, :input_layers, :output_layers)
      unless BACKENDS.include?(backend)
        raise Sprat::UsageError, "backend is #{BACKENDS.join(" or ")}, not #{backend.inspect}"
      end

      @dims = layers(:input_layers, inputs).to_h { [_1.fetch(:name).to_s, _1.fetch(:dims).dup] }
      @names = layers(:output_layers, outputs).map(&:to_s)
      @model = Sprat::Model.new(path, outputs: @names.uniq, shapes: @dims)
    end

    # Takes [{name:, data:}] with flat data, and gives [{name:, shape:, data:}] with nested data.
    def run(dataset)
      inputs = layers(:dataset, dataset).to_h do |entry|
        nested(entry.fetch(:name).to_s, entry.fetch(:data))
      end
      tensors = @model.predict(inputs, output_type: :tensor)
      results = @names.map { |name| {name:, shape: tensors[name].shape, data: tensors[name].to_a} }
      yield results if block_given?
      results
    end

    private

    def layers(name, list)
      return list if list.is_a?(Array) && !list.empty?

      raise Sprat::UsageError, "#{name} must be an Array that is not empty"
    end

    def nested(name, data)
      dims = @dims.fetch(name) { raise Sprat::InputError, %("#{name}" is not an input layer) }
      count = dims.inject(1, :*)
      unless data.is_a?(Array) && data.size == count
        raise Sprat::InputError, %(input "#{name}" takes a flat Array of #{count} elements)
      end

      [name, split(data, dims)]
    end

    def split(data, dims)
      return dims.empty? ? data.first : data if dims.size < 2

      step = dims.drop(1).inject(:*)
      Array.new(dims.first) { |index| split(data[index * step, step], dims.drop(1)) }
    end
  end
end
