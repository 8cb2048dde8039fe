# frozen_string_literal: true

module Sprat
  # A model ready to run, from any number of threads at once.
  class Model
    # Each input and output as a Spec, in the model's order.
    attr_reader :inputs, :outputs

    # The file's own key-value pairs, and the format's own fields, such as ONNX's "doc_string".
    attr_reader :metadata, :header

    attr_reader :format, :device, :threads, :memory_limit

    # Yields a new model, closes it afterwards, and returns the block's value.
    def self.open(source, **options)
      model = new(source, **options)
      yield model
    ensure
      model&.close
    end

    # +source+ is a path, an IO, or a file's content in a String. docs/ruby.md has the options.
    def initialize(source, external_data: nil, allow_native_code: false, hexagon_debug_level: 0,
                   **options)
      settings = Options.to_native(**options)
      source = Source.to_native(source, external_data:, allow_native_code:, hexagon_debug_level:)
      @native = Native::Model.load(source, settings) ||
                Rerun.call { Native::Model.load(source, settings) }
      facts = @native.facts
      @inputs, @outputs = facts.values_at(:inputs, :outputs).map { |list| Spec.list(list) }
      @metadata, @header = facts.values_at(:metadata, :header).each(&:freeze)
      @format, @device, @threads, @memory_limit =
        facts.values_at(:format, :device, :threads, :memory_limit)
    end

    # Runs the model on a Hash of inputs, or on the bare value of its only one, and returns a Hash
    # of outputs. Other threads run meanwhile.
    #
    # +output_type+ makes each tensor nested Arrays (:ruby), a Tensor (:tensor) or a Numo array
    # (:numo). The run stops after +timeout+ seconds, or once the CancelToken +cancel+ is cancelled.
    def predict(inputs, outputs: nil, output_type: :ruby, timeout: nil, cancel: nil)
      names = outputs && Options.names(outputs, "all of them")
      packed = packed?(output_type)
      started = timeout && Rerun.now
      results = @native.run(inputs, names, packed, timeout, cancel) ||
                Rerun.call(timeout, started) { @native.run(inputs, names, packed, nil, cancel) }
      output_type == :numo ? NumoArrays.from_results(results) : results
    end

    # Runs the model once to warm up, and once more to time each step.
    def profile(inputs)
      Profile.parse(@native.profile(inputs) || Rerun.call { @native.profile(inputs) })
    end

    # All that does not run as asked, such as devices passed over and nodes on the CPU.
    def placement
      JSON.parse(@native.placement).fetch("fallbacks").map { |entry| Fallback.new(**entry) }
    end

    # Counters that change as the model runs: programs compiled, shapes bound, memory.
    def statistics = JSON.parse(@native.statistics, symbolize_names: true)

    # Frees the model, once the runs in progress have ended. Their results stay valid.
    def close = @native.close

    def closed? = @native.closed?

    def inspect
      from, to = [inputs, outputs].map { |specs| specs.map(&:name).join(", ") }
      "#<#{self.class} (#{from}) -> (#{to}) on #{device}>"
    end

    private

    def packed?(output_type)
      case output_type
      when :ruby then false
      when :tensor, :numo then true
      else raise ArgumentError, "output_type is :ruby, :tensor or :numo, not #{output_type.inspect}"
      end
    end
  end
end
