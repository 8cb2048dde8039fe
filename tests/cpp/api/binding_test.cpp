#include <gmock/gmock.h>

#include <atomic>
#include <cerrno>

#include "load.h"
#include "sample.h"
#include "sprat/sprat.hpp"

namespace {

std::atomic<int64_t> allocations = 0;

}  // namespace

#ifdef SPRAT_SANITIZED
// A sanitizer has its own malloc, which calls this.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" SPRAT_API void __sanitizer_malloc_hook(const volatile void*, size_t) { ++allocations; }
#else
// These stand in for the C library's, in libsprat and in operator new too.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-*)
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);

#pragma GCC visibility push(default)
void* malloc(size_t size) { return ++allocations, __libc_malloc(size); }
void* calloc(size_t count, size_t size) { return ++allocations, __libc_calloc(count, size); }
void* realloc(void* old, size_t size) { return ++allocations, __libc_realloc(old, size); }
void* aligned_alloc(size_t align, size_t size) {
  return ++allocations, __libc_memalign(align, size);
}
int posix_memalign(void** memory, size_t align, size_t size) {
  return (*memory = aligned_alloc(align, size)) != nullptr ? 0 : ENOMEM;
}
#pragma GCC visibility pop
}
// NOLINTEND(bugprone-reserved-identifier,readability-*)
#endif

namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

template <class Work>
int64_t allocations_in(const Work& work) {
  const int64_t before = allocations;
  work();
  return allocations - before;
}

int64_t peak_memory(const sprat::Model& model) {
  const std::string report = model.statistics();
  const std::string key = "\"peak_memory_bytes\":";
  return std::stoll(report.substr(report.find(key) + key.size()));
}

// A copy of an input or a result would need memory, and the model takes none at all.
TEST(Binding, a_steady_loop_allocates_and_copies_nothing) {
  constexpr int64_t kLength = 1 << 20;
  const sprat::Model model = load(sum_and_difference(), {.threads = 2});
  std::vector<float> a(kLength);
  std::vector<float> b(kLength, 1);
  std::vector<float> sum(kLength);
  std::vector<float> difference(kLength);
  sprat::Binding binding(model,
                         {{"a", sprat::Value(a, {kLength})}, {"b", sprat::Value(b, {kLength})}},
                         {{"sum", sprat::Value::writable(sum, {kLength})},
                          {"difference", sprat::Value::writable(difference, {kLength})}});
  EXPECT_GT(allocations_in([&] { binding.run(); }), 0);

  sprat_times times{};
  const sprat::RunOptions options{.timeout = 600, .times = &times};
  const auto loop = [&] {
    for (int i = 1; i <= 5; ++i) {
      std::fill(a.begin(), a.end(), i);
      binding.run(options);
    }
  };
  EXPECT_EQ(allocations_in(loop), 0);
  EXPECT_EQ(peak_memory(model), 0);
  EXPECT_THAT(sum, Each(6));
  EXPECT_THAT(difference, Each(4));
  EXPECT_GT(times.run, 0);
}

TEST(Binding, a_network_allocates_nothing_either) {
  const sprat::Model model = load(small_network(), {.threads = 2});
  const std::vector<float> image(32 * 32 * 32, 1);
  std::vector<float> scores(32);
  sprat::Binding binding(model, {{"image", sprat::Value(image, {1, 32, 32, 32})}},
                         {{"scores", sprat::Value::writable(scores, {1, 32})}});
  binding.run();
  EXPECT_EQ(allocations_in([&] { binding.run(); }), 0);
  EXPECT_THAT(scores, Each(testing::FloatEq(1.0F / 32)));
}

TEST(Binding, an_input_that_needs_converting_is_read_again_in_each_run) {
  std::array<double, 2> a{5, 7};
  const std::array<float, 2> b{1, 2};
  std::array<float, 2> sum{};
  // The model is freed first, and "difference" has no buffer.
  sprat::Binding binding(load(sum_and_difference()),
                         {{"a", sprat::Value(a, {2})}, {"b", sprat::Value(b, {2})}},
                         {{nullptr, sprat::Value::writable(sum, {2})}});
  binding.run();
  a[0] = 10;
  binding.run();
  EXPECT_THAT(sum, ElementsAre(11, 9));
}

TEST(Binding, an_input_may_be_a_classifiers_maps) {
  SampleGraph classifier;
  classifier.input("scores", {"rows", "classes"});
  classifier.zip_map("scores");
  SampleGraph counter;
  counter.count_maps();
  const std::array<float, 6> scores{};
  const std::vector<sprat::Value> maps =
      load(classifier.model()).run({{"scores", sprat::Value(scores, {3, 2})}});
  std::array<int64_t, 1> count{};
  sprat::Binding(load(counter.model()), {{"maps", maps[0]}},
                 {{"count", sprat::Value::writable(count, {})}})
      .run();
  EXPECT_EQ(count[0], 3);
}

TEST(Binding, mistakes_are_found_when_it_is_made) {
  const sprat::Model model = load(sum_and_difference(), {.shapes = {{"a", {2}}, {"b", {2}}}});
  std::array<float, 2> a{};
  std::array<float, 2> sum{};
  const sprat::Value input(a, {2});
  const auto expect_refused = [&](const sprat::Value& buffer, const char* cause) {
    const auto bind = [&] {
      sprat::Binding(model, {{"a", input}, {"b", input}}, {{"sum", buffer}});
    };
    EXPECT_THAT(bind, ThrowsMessage<sprat::Error>(HasSubstr(cause)));
  };
  expect_refused(sprat::Value(sum, {2}), "read-only");
  expect_refused(sprat::Value::writable(sum, {1, 2}), "its buffer is float32 of shape [1, 2]");
  expect_refused(sprat::Value::writable(a, {2}), "overlaps input \"a\"");
}

TEST(Control, an_earlier_result_can_be_the_next_runs_buffer) {
  const sprat::Model model = load(sum_and_difference(), {.outputs = {"sum"}});
  const std::array<float, 2> a{5, 7};
  const sprat::Value input(a, {2});
  std::vector<sprat::Value> results = model.run({{"a", input}, {"b", input}});
  const void* memory = results[0].data();
  results = model.run({{"a", input}, {"b", input}}, {.buffers = {{"sum", results[0]}}});
  EXPECT_EQ(results[0].data(), memory);
  EXPECT_THAT(results[0].elements<float>(), ElementsAre(10, 14));
}

TEST(Control, specs_give_ranges) {
  const sprat::Model model = load(sum_and_difference(), {.shapes = {{"a", {{1, 2, 4}}}}});
  const sprat_range bounded = model.inputs()[0]->ranges[0];
  EXPECT_THAT((std::array{bounded.min, bounded.opt, bounded.max}), ElementsAre(1, 2, 4));
  EXPECT_EQ(model.inputs()[1]->ranges[0].max, -1);
}

TEST(Control, any_numbers_can_be_read_as_float32) {
  const std::array<int64_t, 3> integers{-3, 0, (1 << 24) + 1};
  const std::array<uint16_t, 2> halves{0x3c00, 0xc100};
  const std::array<int64_t, 1> two{2};
  const int64_t backwards = -2;
  EXPECT_THAT(sprat::Value(integers, {3}).cast(SPRAT_FLOAT32).elements<float>(),
              ElementsAre(-3, 0, 1 << 24));
  EXPECT_THAT(sprat::Value(SPRAT_FLOAT16, two, &halves[1], &backwards)
                  .cast(SPRAT_FLOAT32)
                  .elements<float>(),
              ElementsAre(-2.5, 1));
  EXPECT_THAT([&] { sprat::Value(integers, {3}).cast(SPRAT_STRING); },
              ThrowsMessage<sprat::Error>(HasSubstr("int64 cannot be cast to string")));
}

}  // namespace
