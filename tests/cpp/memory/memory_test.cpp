#include <gtest/gtest.h>

#include "api/load.h"
#include "api/sample.h"
#include "heap.h"
#include "sprat/sprat.hpp"

namespace {

struct Case {
  std::string file;
  std::vector<int64_t> shape;  // Of the input, which is all ones.
  float first_result;
};

// One load and one run, through the C interface, which allocates nothing on this side.
class Attempt {
 public:
  Attempt(const Case& given, const sprat::Value& input) : case_(given), input_{nullptr, input} {}
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;

  ~Attempt() {
    sprat_value_free(result_);
    sprat_model_free(model_);
    sprat_source_free(source_);
  }

  // Does whatever has not yet succeeded.
  sprat_status finish() {
    sprat_model_options options = SPRAT_MODEL_OPTIONS_INIT;
    options.threads = 1;
    options.memory_limit = 1 << 30;
    sprat_status status = SPRAT_OK;
    if (source_ == nullptr) {
      status = sprat_source_open_bytes(case_.file.data(), case_.file.size(), nullptr, &source_);
    }
    if (status == SPRAT_OK && model_ == nullptr) {
      status = sprat_model_create(source_, &options, &model_);
    }
    if (status == SPRAT_OK && result_ == nullptr) {
      status = sprat_model_run(model_, nullptr, &input_, 1, &result_, 1);
    }
    return status;
  }

  double first_result() const {
    sprat_dtype dtype = SPRAT_UNDEFINED;
    void* data = nullptr;
    sprat_tensor_get(result_, &dtype, nullptr, nullptr, &data);
    return dtype == SPRAT_FLOAT32 ? *static_cast<float*>(data) : *static_cast<double*>(data);
  }

 private:
  const Case& case_;
  sprat_input input_;
  sprat_source* source_ = nullptr;
  sprat_model* model_ = nullptr;
  sprat_value* result_ = nullptr;
};

// The parameter is how many allocations fail in a row.
class FailedAllocations : public testing::TestWithParam<int64_t> {
 protected:
  void fail_each_in_turn(const Case& given) {
    heap::take_over_tensors();
    const std::vector<float> ones(sprat::detail::element_count(given.shape), 1);
    const sprat::Value input(ones, given.shape);
    // The first load makes tables that last, and the first failure the thread's message.
    ASSERT_EQ(Attempt(given, input).finish(), SPRAT_OK) << sprat_last_error();
    sprat_fail(SPRAT_MODEL_ERROR, std::string(1000, ' ').c_str());

    const int64_t before = heap::live_blocks();
    int64_t errors = 0;
    for (int64_t successes = 0;; ++successes) {
      {
        Attempt attempt(given, input);
        const sprat_status status = (heap::Shortage(successes, GetParam()), attempt.finish());
        const bool has_run_short = heap::Shortage::has_begun();
        ASSERT_TRUE(status == SPRAT_OK || status == SPRAT_LIMIT_ERROR) << sprat_last_error();
        errors += status == SPRAT_OK ? 0 : 1;
        ASSERT_EQ(attempt.finish(), SPRAT_OK) << successes << ": " << sprat_last_error();
        ASSERT_FLOAT_EQ(attempt.first_result(), given.first_result) << successes;
        if (!has_run_short) break;
      }
      ASSERT_EQ(heap::live_blocks(), before) << "after " << successes << " successes";
    }
    EXPECT_GT(errors, 50);
  }
};

TEST_P(FailedAllocations, of_a_network_give_errors_leak_nothing_and_can_be_retried) {
  fail_each_in_turn({small_network(), {1, 32, 3, 3}, 1.0F / 32});
}

TEST_P(FailedAllocations, of_a_loop_give_errors_leak_nothing_and_can_be_retried) {
  fail_each_in_turn({negations(), {3}, -1});
}

TEST_P(FailedAllocations, of_sequences_give_errors_leak_nothing_and_can_be_retried) {
  fail_each_in_turn({through_a_sequence(), {3}, 1});
}

TEST_P(FailedAllocations, of_a_forest_give_errors_leak_nothing_and_can_be_retried) {
  fail_each_in_turn({one_tree(), {100, 1}, 7});
}

INSTANTIATE_TEST_SUITE_P(OneOrAll, FailedAllocations, testing::Values(1, INT64_MAX));

TEST(Memory, stays_flat_over_a_million_runs) {
  heap::take_over_tensors();
  const std::string file = sum_and_difference();
  const sprat::Model model = load(file);
  const std::vector<float> numbers(1000, 1);
  // More lengths than there are plans, and runs that are refused.
  const auto run_ten_thousand_times = [&] {
    for (int64_t length = 1; length <= 100; ++length) {
      const sprat::Value x(SPRAT_FLOAT32, std::array{length}, numbers.data());
      for (int i = 0; i < 100; ++i) model.run({{"a", x}, {"b", x}});
      EXPECT_THROW(model.run({{"a", x}}), sprat::Error);
    }
  };
  run_ten_thousand_times();
  const int64_t blocks = heap::live_blocks();
  const int64_t bytes = heap::live_bytes();
  for (int i = 0; i < 100; ++i) run_ten_thousand_times();
  EXPECT_EQ(heap::live_blocks(), blocks);
  // The C library may hand out a block that is a little larger than the last one was.
  EXPECT_LT(heap::live_bytes(), bytes + 32 * blocks);
}

}  // namespace
