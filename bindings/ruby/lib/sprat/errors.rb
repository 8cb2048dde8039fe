# frozen_string_literal: true

module Sprat
  # The base of every error that Sprat raises.
  class Error < StandardError; end

  # The model is unreadable, invalid or unsupported.
  class ModelError < Error; end

  # An input does not fit the model.
  class InputError < Error; end

  # A device cannot be used.
  class DeviceError < Error; end

  # The job needs more memory than allowed, or passes a stated limit.
  class LimitError < Error; end

  # The run passed its timeout, or its token was cancelled.
  class Cancelled < Error; end

  # An option is out of range, or the model is closed.
  class UsageError < Error; end
end
