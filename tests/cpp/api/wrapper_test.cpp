#include <gmock/gmock.h>

#include "../../../src/capi/arrow.h"
#include "load.h"
#include "sample.h"
#include "sprat/sprat.hpp"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

static_assert(sprat::dtype_of<int16_t>() == SPRAT_INT16);
static_assert(sprat::dtype_of<uint32_t>() == SPRAT_UINT32);
static_assert(sprat::dtype_of<long long>() == SPRAT_INT64);

const std::array<float, 2> kA{5, 7};
const std::array<int32_t, 2> kB{1, 2};

TEST(Wrapper, an_item_outlives_its_sequence_and_the_result_that_it_was) {
  const auto last_of_sequence = [] {
    const std::vector<sprat::Value> results =
        load(sum_and_difference())
            .run({{"a", sprat::Value(kA, {2})}, {"b", sprat::Value(kB, {2})}});
    const sprat::Value sequence = sprat::Value::compose(SPRAT_SEQUENCE, {results[0], results[1]});
    EXPECT_EQ(sequence.kind(), SPRAT_SEQUENCE);
    return std::move(sequence.items().back());
  };
  EXPECT_THAT(last_of_sequence().elements<float>(), ElementsAre(4, 5));
}

TEST(Wrapper, maps_that_share_their_keys_are_read_at_once_or_one_by_one) {
  SampleGraph graph;
  graph.input("a", {"n"});
  graph.zip_map("a");
  const sprat::Value row(kA, {2});
  const std::vector<sprat::Value> results = load(graph.model()).run({{"a", row}});
  EXPECT_FALSE(row.maps());
  const auto [keys, values] = results[0].maps().value();
  EXPECT_THAT(keys.elements<int64_t>(), ElementsAre(7, 9));
  EXPECT_THAT(values.elements<float>(), ElementsAre(5, 7));
  const sprat::Value wrapped = sprat::Value::compose(SPRAT_OPTIONAL, {results[0]});
  EXPECT_THAT(results[0].items().at(0).items().at(0).elements<int64_t>(), ElementsAre(7, 9));
  EXPECT_THAT(wrapped.items().at(0).items().at(0).items().at(1).elements<float>(),
              ElementsAre(5, 7));
}

TEST(Wrapper, null_rows_of_an_arrow_batch_are_found_where_they_have_not_been_counted) {
  const ArrowSchema schema{.format = "+s", .release = [](ArrowSchema*) {}};
  const uint8_t validity = 0b1110;
  const void* buffer = &validity;
  ArrowArray batch{.length = 3, .null_count = -1, .n_buffers = 1, .buffers = &buffer};
  batch.release = [](ArrowArray*) {};
  EXPECT_THAT([&] { sprat::Value::table(&schema, &batch); },
              ThrowsMessage<sprat::Error>(HasSubstr("null as a whole")));
  batch.offset = 1;
  EXPECT_EQ(sprat::Value::table(&schema, &batch).kind(), SPRAT_TABLE);
}

TEST(Wrapper, a_value_of_the_wrong_kind_is_refused) {
  const sprat::Value a(kA, {2});
  const sprat::Value optional = sprat::Value::compose(SPRAT_OPTIONAL, {a});
  const auto refusal = [](const char* text) {
    return ThrowsMessage<sprat::Error>(HasSubstr(text));
  };
  EXPECT_THAT([&] { optional.shape(); }, refusal("not a tensor"));
  EXPECT_THAT([&] { sprat::Value::compose(SPRAT_MAP, {a}); }, refusal("cannot have 1 items"));
  const auto run = [&] { load(sum_and_difference()).run({{"a", optional}, {"b", a}}); };
  EXPECT_THAT(run, refusal("kind optional"));
}

TEST(Wrapper, results_outlive_their_model) {
  const std::vector<sprat::Value> results =
      load(sum_and_difference()).run({{"b", sprat::Value(kB, {2})}, {"a", sprat::Value(kA, {2})}});
  ASSERT_EQ(results.size(), 2);
  EXPECT_THAT(results[0].elements<float>(), ElementsAre(6, 9));
  EXPECT_THAT(results[1].elements<const float>(), ElementsAre(4, 5));
  EXPECT_EQ(results[1].shape()[0], 2);
}

TEST(Wrapper, outputs_can_be_chosen) {
  const std::vector<sprat::Value> results =
      load(sum_and_difference())
          .run({{"a", sprat::Value(kA, {2})}, {"b", sprat::Value(kB, {2})}},
               {.outputs = {"difference"}});
  ASSERT_EQ(results.size(), 1);
  EXPECT_THAT(results[0].elements<float>(), ElementsAre(4, 5));
}

TEST(Wrapper, specs_give_symbols) {
  const sprat::Model model = load(sum_and_difference());
  const sprat_spec& b = *model.inputs()[1];
  EXPECT_STREQ(b.name, "b");
  ASSERT_EQ(b.rank, 1);
  EXPECT_EQ(b.shape[0], -1);
  EXPECT_STREQ(b.symbols[0], "n");
}

TEST(Wrapper, mistakes_throw) {
  const auto missing_input = [] { load(sum_and_difference()).run({{"a", sprat::Value(kA, {2})}}); };
  const auto too_few_elements = [] { return sprat::Value(kA, {3}); };
  const auto wrong_type = [] { return sprat::Value(kA, {2}).elements<double>(); };
  EXPECT_THAT(missing_input, ThrowsMessage<sprat::Error>(HasSubstr(R"("b" is missing)")));
  EXPECT_THAT(too_few_elements, ThrowsMessage<sprat::Error>(HasSubstr("takes 3 elements")));
  EXPECT_THAT(wrong_type, ThrowsMessage<sprat::Error>(HasSubstr("float32, not float64")));
}

}  // namespace
