# frozen_string_literal: true

module Sprat
  # Ruby can handle a signal only once the run has stopped. If the handler raises nothing, the run
  # starts again here, on a thread that gets no signals, so that frequent ones cannot starve it.
  module Rerun
    module_function

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    # The block gives nil if it was interrupted. The timeout counts from +started+.
    def call(timeout = nil, started = nil, &)
      worker = start(&)
      unless worker.join(timeout && (started + timeout - now))
        raise Cancelled, format("the run passed its timeout of %g seconds", timeout)
      end
      raise worker.value if worker.value.is_a?(Exception)

      worker.value or raise Cancelled, "the run was interrupted"
    ensure
      worker&.kill&.join
    end

    def start
      Thread.new do
        # A thread inherits its maker's mask, which could make it deaf to being killed.
        Thread.handle_interrupt(Object => :immediate) do
          result = yield until result
          result
        end
      rescue StandardError => e
        e
      end
    end
  end
end
