# frozen_string_literal: true

module Sprat
  # The forms in which a model can be given.
  module Source
    # JSON or several lines, as File.read gives for a forest.
    TEXT_OF_A_MODEL = /\A\{|\n./

    module_function

    def to_native(source, external_data:, allow_native_code:, hexagon_debug_level: 0)
      # The text "no" would count as consent.
      unless [true, false].include?(allow_native_code)
        raise UsageError,
              "allow_native_code must be true or false, not #{allow_native_code.inspect}"
      end

      {external_data: external_data && Options.path(external_data), allow_native_code:,
       hexagon_debug_level: Options.integer(:hexagon_debug_level, hexagon_debug_level),
       **content(source)}
    end

    def content(source)
      return bytes(source) if source.is_a?(String) && bytes?(source)
      # A Pathname can be read too, but has no end to reach.
      return bytes(source.read) if source.respond_to?(:eof?)
      return {path: Options.path(source)} if source.is_a?(String) || source.respond_to?(:to_path)

      raise TypeError, "a model is a path, an IO or a binary String, not #{source.class}"
    end

    # Outside a UTF-8 locale, paths are binary too.
    def bytes?(string)
      return true if string.b.include?("\0")

      may_be_content = string.encoding == Encoding::BINARY || string.b.match?(TEXT_OF_A_MODEL)
      may_be_content && !File.exist?(string)
    end

    def bytes(string) = {bytes: Tensor.new(string, :uint8, [string.bytesize])}
  end
end
