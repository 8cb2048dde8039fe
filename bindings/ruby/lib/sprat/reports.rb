# frozen_string_literal: true

module Sprat
  # An input or output, as the model declares it.
  #
  # +kind+ is :tensor, :sequence, :map or :optional, and +element+ describes the items of the last
  # three. An axis of +shape+ is a size, a symbol's name or nil, and has [min, opt, max] or nil in
  # +ranges+. An +unused+ input may be left out.
  Spec = Struct.new(:name, :kind, :dtype, :shape, :element, :ranges, :unused, keyword_init: true) do
    def self.list(entries) = entries.map { |entry| from(entry) }.freeze

    def self.from(entry)
      fields = entry.transform_keys(&:to_sym)
      fields => {kind:, dtype:}
      new(**fields, kind: kind.to_sym, dtype: (dtype.to_sym unless dtype == "unknown"),
                    element: fields[:element] && from(fields[:element])).freeze
    end
  end

  # A device of this machine, or a kind of which none can be used, with the +reason+.
  Device = Struct.new(:name, :available, :description, :memory_bytes, :reason, keyword_init: true)

  # Something that does not run as it was asked to.
  Fallback = Struct.new(:kind, :name, :reason, keyword_init: true)

  # One step of a run, with the model's nodes that it stands for.
  Step = Struct.new(:operator, :nodes, :shape, :plain, :seconds, keyword_init: true)

  # Where the time of one run went.
  Profile = Struct.new(:input_seconds, :run_seconds, :output_seconds, :steps, keyword_init: true) do
    def self.parse(report)
      fields = JSON.parse(report, symbolize_names: true)
      new(**fields, steps: fields[:steps].map { |step| Step.new(**step) })
    end
  end

  # What a model file holds. +unsupported+ has each reason why Model.new would refuse it.
  Description = Struct.new(:format, :producer, :opsets, :inputs, :outputs, :metadata, :operators,
                           :tensors, :parameters, :weight_bytes, :external_data, :unsupported,
                           :header, :forest, keyword_init: true) do
    def self.parse(report)
      fields = JSON.parse(report, max_nesting: false).transform_keys(&:to_sym)
      new(**fields, inputs: Spec.list(fields[:inputs]), outputs: Spec.list(fields[:outputs]))
    end
  end
end
