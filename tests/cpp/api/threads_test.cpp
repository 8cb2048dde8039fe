// `make test-thread` runs these under ThreadSanitizer.
#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "load.h"
#include "sample.h"
#include "sprat/sprat.hpp"

namespace {

// As bytes, since results must not depend on what other threads do.
std::string result_of(const sprat::Model& model, const std::vector<int64_t>& shape) {
  std::vector<float> x(sprat::detail::element_count(shape));
  for (size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i % 7);
  const std::vector<sprat::Value> results = model.run({{nullptr, sprat::Value(x, shape)}});
  const sprat::Value& y = results.front();
  return {static_cast<const char*>(y.data()), y.size() * sprat_dtype_size(y.dtype())};
}

// There are more shapes than a model keeps plans for.
void share_among_threads(const std::string& file, std::vector<int64_t> (*shape_of)(int64_t)) {
  constexpr int64_t kShapes = 24;
  std::vector<std::string> expected;
  expected.reserve(kShapes);
  const sprat::Model alone = load(file, {.threads = 1});
  for (int64_t i = 0; i < kShapes; ++i) expected.push_back(result_of(alone, shape_of(i)));

  const sprat::Source source(std::as_bytes(std::span(file)));
  const sprat::Model shared(source, {.threads = 4});
  std::vector<std::jthread> threads;
  threads.reserve(20);
  for (int64_t caller = 0; caller < 16; ++caller) {
    threads.emplace_back([&, caller] {
      for (int64_t turn = 0; turn < kShapes; ++turn) {
        const int64_t i = (caller / 2 + 5 * turn) % kShapes;
        EXPECT_EQ(result_of(shared, shape_of(i)), expected[i]);
      }
    });
  }
  for (int64_t loader = 0; loader < 4; ++loader) {
    threads.emplace_back([&, loader] {
      for (int64_t i = loader; i < kShapes; i += 4) {
        const sprat::Model own = i % 2 == 0 ? load(file, {.threads = 4}) : sprat::Model(source);
        EXPECT_EQ(result_of(own, shape_of(i)), expected[i]);
        EXPECT_NE(shared.statistics(), "");
      }
    });
  }
}

TEST(Threads, share_a_network_while_others_load_and_free_it) {
  share_among_threads(small_network(), [](int64_t i) {
    return std::vector<int64_t>{1 + i % 2, 32, 3 + i, 20};
  });
}

TEST(Threads, share_a_loop_while_others_load_and_free_it) {
  share_among_threads(negations(), [](int64_t i) { return std::vector{1 + i}; });
}

TEST(Threads, share_a_forest_while_others_load_and_free_it) {
  share_among_threads(one_tree(), [](int64_t i) { return std::vector<int64_t>{1 + i * i * i, 1}; });
}

sprat_status status_of(const sprat::Model& model, const sprat::RunOptions& options) {
  const std::vector<float> x{1};
  try {
    model.run({{"x", sprat::Value(x, {1})}}, options);
    return SPRAT_OK;
  } catch (const sprat::Error& error) {
    return error.status();
  }
}

TEST(Threads, an_endless_loop_stops_at_a_deadline_and_when_another_thread_cancels_it) {
  SampleGraph graph;
  graph.loop("Neg", "", "x", "y");
  graph.input("x", {"n"});
  graph.output("y", {"n"});
  const sprat::Model model = load(graph.model());
  EXPECT_EQ(status_of(model, {.timeout = 0.01}), SPRAT_CANCELLED);

  enum State { kStarting, kRunning, kCancelled };
  std::atomic<State> state = kStarting;
  const auto is_cancelled = [](void* context) {
    State seen = kStarting;
    static_cast<std::atomic<State>*>(context)->compare_exchange_strong(seen, kRunning);
    return seen == kCancelled ? 1 : 0;
  };
  const std::jthread canceller([&] {
    while (state != kRunning) std::this_thread::yield();
    state = kCancelled;
  });
  EXPECT_EQ(status_of(model, {.interrupt = is_cancelled, .interrupt_context = &state}),
            SPRAT_CANCELLED);
  EXPECT_EQ(state, kCancelled);
}

}  // namespace
