# frozen_string_literal: true

require "json"
require_relative "sprat/errors"
require "sprat/native"
require_relative "sprat/model"
require_relative "sprat/numo_arrays"
require_relative "sprat/options"
require_relative "sprat/reports"
require_relative "sprat/rerun"
require_relative "sprat/rows"
require_relative "sprat/source"
require_relative "sprat/tensor"

# Runs trained models. Start from Sprat::Model.
module Sprat
  private_constant :Native, :NumoArrays, :Options, :Rerun, :Rows, :Source

  # Describes a file without preparing it, even one that Model.new would refuse.
  def self.describe(source, external_data: nil, allow_native_code: false)
    Description.parse(Native.describe(Source.to_native(source, external_data:, allow_native_code:)))
  end

  # What this machine can use and, for the rest, why not. This starts the GPUs' drivers.
  def self.devices
    JSON.parse(Native.devices).fetch("devices").map { |entry| Device.new(**entry) }
  end
end
