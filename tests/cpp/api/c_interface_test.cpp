#include <gmock/gmock.h>

#include <thread>

#include "sample.h"
#include "sprat/sprat.hpp"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Fills a result before a call that must leave it alone.
template <class T>
T* untouched() {
  static int marker = 0;
  return reinterpret_cast<T*>(&marker);
}

class CInterface : public testing::Test {
 protected:
  sprat_status run(const sprat_run_options* options, size_t input_count, size_t result_count) {
    return sprat_model_run(model.get(), options, inputs.data(), input_count, results.data(),
                           result_count);
  }

  sprat_status create(const sprat_model_options* options, int32_t& threads) const {
    sprat_model* made = nullptr;
    const sprat_status status = sprat_model_create(source.get(), options, &made);
    const sprat_model_info* info = nullptr;
    if (status == SPRAT_OK && sprat_model_get_info(made, &info) == SPRAT_OK) {
      threads = info->threads;
    }
    sprat_model_free(made);
    return status;
  }

  const std::string bytes = sum_and_difference();
  const sprat::Source source{std::as_bytes(std::span(bytes))};
  const sprat::Model model{source};
  const std::vector<float> numbers{5, 7};
  const sprat::Value value{numbers, {2}};
  std::array<sprat_input, 2> inputs{{{"a", value}, {"b", value}}};
  std::array<sprat_value*, 2> results{untouched<sprat_value>(), untouched<sprat_value>()};
};

TEST_F(CInterface, null_arguments_are_usage_errors) {
  auto* new_source = untouched<sprat_source>();
  auto* new_model = untouched<sprat_model>();
  auto* text = untouched<char>();
  const sprat_model_info* info = nullptr;
  const int64_t size = 2;
  const sprat_input empty{"a", nullptr};
  const sprat_model* const loaded = model.get();
  EXPECT_THAT(
      (std::vector{
          sprat_tensor_wrap(SPRAT_FLOAT32, 1, nullptr, nullptr, numbers.data(), results.data()),
          sprat_tensor_wrap(SPRAT_FLOAT32, 1, &size, nullptr, nullptr, results.data()),
          sprat_tensor_wrap(SPRAT_FLOAT32, 1, &size, nullptr, numbers.data(), nullptr),
          sprat_tensor_get(nullptr, nullptr, nullptr, nullptr, nullptr),
          sprat_source_open(nullptr, nullptr, &new_source),
          sprat_source_open("model.onnx", nullptr, nullptr),
          sprat_source_open_bytes(nullptr, 1, nullptr, &new_source),
          sprat_source_open_bytes(bytes.data(), bytes.size(), nullptr, nullptr),
          sprat_source_inspect(nullptr, &text),
          sprat_source_inspect(source.get(), nullptr),
          sprat_source_external_data(nullptr, &text),
          sprat_model_create(nullptr, nullptr, &new_model),
          sprat_model_create(source.get(), nullptr, nullptr),
          sprat_model_load(nullptr, nullptr, &new_model),
          sprat_model_get_info(nullptr, &info),
          sprat_model_get_info(loaded, nullptr),
          sprat_model_statistics(nullptr, &text),
          sprat_model_statistics(loaded, nullptr),
          sprat_model_run(nullptr, nullptr, inputs.data(), 2, results.data(), 2),
          sprat_model_run(loaded, nullptr, nullptr, 2, results.data(), 2),
          sprat_model_run(loaded, nullptr, &empty, 1, results.data(), 2),
          sprat_model_run(loaded, nullptr, inputs.data(), 2, nullptr, 2),
          sprat_model_profile(nullptr, nullptr, inputs.data(), 2, &text),
          sprat_model_profile(loaded, nullptr, inputs.data(), 2, nullptr),
          sprat_model_check(nullptr, loaded, nullptr, inputs.data(), 2, &text),
          sprat_model_check(loaded, nullptr, nullptr, inputs.data(), 2, &text),
      }),
      testing::Each(SPRAT_USAGE_ERROR));
  EXPECT_EQ(new_source, untouched<sprat_source>());
  EXPECT_EQ(new_model, untouched<sprat_model>());
  EXPECT_EQ(text, untouched<char>());
  EXPECT_THAT(results, testing::Each(untouched<sprat_value>()));

  sprat_text_free(nullptr);
  sprat_value_free(nullptr);
  sprat_source_free(nullptr);
  sprat_model_free(nullptr);
}

TEST_F(CInterface, failures_name_their_cause_and_leave_results_untouched) {
  EXPECT_EQ(run(nullptr, 1, 2), SPRAT_INPUT_ERROR);
  EXPECT_THAT(sprat_last_error(), HasSubstr(R"("b" is missing)"));
  EXPECT_EQ(run(nullptr, 2, 1), SPRAT_USAGE_ERROR);
  EXPECT_THAT(sprat_last_error(), HasSubstr("2 outputs"));

  const std::array names{"sum", "total"};
  sprat_run_options options = SPRAT_RUN_OPTIONS_INIT;
  options.outputs = names.data();
  EXPECT_NE(run(&options, 2, 2), SPRAT_OK);
  EXPECT_THAT(sprat_last_error(), HasSubstr(R"("total")"));

  const std::array<int64_t, 3> shapes{-1, INT64_MAX, 2};
  EXPECT_EQ(sprat_tensor_wrap(SPRAT_FLOAT32, 1, &shapes[0], nullptr, "", results.data()),
            SPRAT_INPUT_ERROR);
  EXPECT_EQ(sprat_tensor_wrap(SPRAT_FLOAT32, 2, &shapes[1], nullptr, "", results.data()),
            SPRAT_LIMIT_ERROR);
  EXPECT_THAT(results, testing::Each(untouched<sprat_value>()));

  auto* loaded = untouched<sprat_model>();
  EXPECT_EQ(sprat_model_load("absent.onnx", nullptr, &loaded), SPRAT_MODEL_ERROR);
  EXPECT_THAT(sprat_last_error(), HasSubstr("absent.onnx"));
  EXPECT_EQ(loaded, untouched<sprat_model>());
}

TEST_F(CInterface, last_error_belongs_to_its_thread) {
  ASSERT_EQ(run(nullptr, 1, 2), SPRAT_INPUT_ERROR);
  std::thread([&] { EXPECT_EQ(run(nullptr, 2, 1), SPRAT_USAGE_ERROR); }).join();
  EXPECT_THAT(sprat_last_error(), HasSubstr("is missing"));
}

TEST_F(CInterface, fields_past_a_short_struct_get_their_defaults) {
  sprat_model_options options = SPRAT_MODEL_OPTIONS_INIT;
  options.threads = -5;
  int32_t threads = 0;
  EXPECT_EQ(create(&options, threads), SPRAT_USAGE_ERROR);
  options.struct_size = offsetof(sprat_model_options, threads);
  EXPECT_EQ(create(&options, threads), SPRAT_OK);
  EXPECT_EQ(threads, model.info().threads);
  options.struct_size = 0;
  EXPECT_EQ(create(&options, threads), SPRAT_USAGE_ERROR);
}

TEST_F(CInterface, long_struct_is_taken_only_if_its_unknown_fields_are_zero) {
  struct {
    sprat_model_options known = SPRAT_MODEL_OPTIONS_INIT;
    uint64_t later = 0;
  } options;
  options.known.struct_size = sizeof options;
  options.known.threads = 5;
  int32_t threads = 0;
  EXPECT_EQ(create(&options.known, threads), SPRAT_OK);
  EXPECT_EQ(threads, 5);
  options.later = 1;
  EXPECT_EQ(create(&options.known, threads), SPRAT_USAGE_ERROR);
}

TEST_F(CInterface, inputs_without_names_go_by_position_with_any_strides) {
  const int64_t size = 2;
  const int64_t backwards = -4;
  const sprat::Value reversed(SPRAT_FLOAT32, {&size, 1}, &numbers[1], &backwards);
  inputs = {{{nullptr, value}, {nullptr, reversed}}};
  ASSERT_EQ(run(nullptr, 2, 2), SPRAT_OK);
  EXPECT_THAT(sprat::Value(results[0]).elements<float>(), ElementsAre(12, 12));
  EXPECT_THAT(sprat::Value(results[1]).elements<float>(), ElementsAre(-2, 2));
}

TEST(ElementTypes, unknown_numbers_have_a_name_and_no_size) {
  for (const sprat_dtype dtype : {-1, 0, 257, 1000}) {
    EXPECT_STREQ(sprat_dtype_name(dtype), "unknown");
    EXPECT_EQ(sprat_dtype_size(dtype), 0);
  }
}

}  // namespace
