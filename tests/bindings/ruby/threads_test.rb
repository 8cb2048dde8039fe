# frozen_string_literal: true

require "timeout"
require_relative "helper"

class ThreadsTest < SpratTest
  def setup
    @loop = model("loop")
  end

  def teardown
    assert_equal({"y" => [3.0]}, @loop.predict({x: [1], trips: 2})) unless @loop.closed?
  end

  # Ruby counts a thread that has left the GVL as sleeping.
  def running(**options)
    thread = Thread.new { @loop.predict(FOR_EVER, **options) }
    thread.report_on_exception = false
    Thread.pass until thread.stop?
    thread
  end

  # Calls the block in another thread, once this one is in a run.
  def meanwhile
    waiter = Thread.current
    Thread.new do
      Thread.pass until waiter.stop?
      yield
    end
  end

  def test_threads_share_a_model
    affine = model
    threads = Array.new(4) { |n| Thread.new { Array.new(200) { affine.predict([[n, 0, 0, 0]]) } } }
    assert_equal(Array.new(4) { [{"y" => [[_1 + 0.5, 10]]}] }, threads.map { _1.value.uniq })
  end

  def test_cancel_stops_every_run_that_has_the_token
    cancel = Sprat::CancelToken.new
    threads = Array.new(2) { running(cancel:) }
    cancel.cancel
    threads.each { |thread| assert_fails(/interrupted/, Sprat::Cancelled) { thread.join } }
    assert_raises(Sprat::Cancelled) { model.predict(ROWS, cancel:) }
  end

  def test_kill = assert(running.kill.join(60))

  def test_timeout_module
    assert_raises(Timeout::Error) { Timeout.timeout(0.05) { @loop.predict(FOR_EVER) } }
    assert_raises(Timeout::Error) { Timeout.timeout(0.05) { @loop.profile(FOR_EVER) } }
  end

  def test_control_c
    trap(:INT, "DEFAULT") # A shell has its background jobs ignore this signal.
    meanwhile { Process.kill(:INT, Process.pid) }
    assert_raises(Interrupt) { @loop.predict(FOR_EVER) }
  end

  def test_signals_that_are_handled_do_not_end_a_run
    handled = 0
    trap(:USR1) { handled += 1 } # It stays, since a signal may still be on its way at the end.
    sender = meanwhile { loop { Process.kill(:USR1, Process.pid) && sleep(0.002) } }
    until handled > 1
      assert_equal({"y" => [300_001.0]}, @loop.predict({x: [1], trips: 300_000}))
      assert_fails(/timeout of 0.1 s/, Sprat::Cancelled) { @loop.predict(FOR_EVER, timeout: 0.1) }
    end
  ensure
    sender.kill.join
  end

  def test_close_during_a_run_waits_for_its_end
    cancel = Sprat::CancelToken.new
    thread = running(cancel:)
    @loop.close
    assert_raises(Sprat::UsageError) { @loop.predict(FOR_EVER) }
    assert_nil thread.join(0.05)
    cancel.cancel
    assert_raises(Sprat::Cancelled) { thread.join }
  end

  def test_fork_during_a_run
    thread = running
    child = fork do
      is_right = @loop.predict({x: [1], trips: 2}) == {"y" => [3.0]}
      @loop.close
      exit!(is_right && model.predict(ROWS * 5000)["y"].last(2) == AFFINE["y"])
    end
    assert_predicate Process.wait2(child).last, :success?
  ensure
    thread.kill.join
  end

  def warm_up(runs = 2**62) = model("loop", warmup: runs, shapes: {x: [1]})

  def test_other_threads_run_during_a_load_and_can_kill_it
    loader = Thread.new { warm_up }
    Thread.pass until loader.stop?
    assert_nil loader.join(0.05)
    assert loader.kill.join(60)
  end

  def test_control_c_stops_a_warm_up
    trap(:INT, "DEFAULT")
    meanwhile { Process.kill(:INT, Process.pid) }
    assert_raises(Interrupt) { warm_up }
  end

  def test_signals_that_are_handled_do_not_end_a_warm_up
    trap(:USR1) { nil }
    sender = meanwhile { loop { Process.kill(:USR1, Process.pid) && sleep(0.002) } }
    assert_equal({"y" => [3.0]}, warm_up(50_000).predict({x: [1], trips: 2}))
  ensure
    sender.kill.join
  end
end
