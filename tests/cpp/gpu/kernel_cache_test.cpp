#include "gpu/kernel_cache.h"

#include <gtest/gtest.h>

#include <chrono>
#include <fstream>
#include <thread>
#include <vector>

#include "core/os.h"

namespace sprat::gpu {
namespace {

namespace fs = std::filesystem;

class Cache : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder_); }

  std::vector<fs::path> files() const {
    return {fs::directory_iterator(folder_), fs::directory_iterator()};
  }

  const fs::path folder_ =
      fs::path(testing::TempDir()) / ("cache" + std::to_string(os::process_id()));
};

TEST_F(Cache, gives_back_what_was_stored_under_the_same_key) {
  const std::string binary("a\0b", 3);
  EXPECT_TRUE(KernelCache(folder_).store("source", binary));
  EXPECT_EQ(KernelCache(folder_).find("source"), binary);
  EXPECT_EQ(KernelCache(folder_).find("other source"), std::nullopt);
}

TEST_F(Cache, refuses_an_entry_with_any_byte_changed_or_cut_off) {
  const KernelCache cache(folder_);
  cache.store("source", "binary");
  const fs::path file = files().at(0);
  for (uintmax_t place = 0, size = fs::file_size(file); place < size; ++place) {
    std::fstream(file).seekp(place).put('?');
    EXPECT_EQ(cache.find("source"), std::nullopt) << place;
    cache.store("source", "binary");
    fs::resize_file(file, place);
    EXPECT_EQ(cache.find("source"), std::nullopt) << place;
    cache.store("source", "binary");
  }
}

TEST_F(Cache, drops_the_entry_used_longest_ago_and_no_file_of_the_users) {
  const KernelCache cache(folder_, 2500);
  const std::string binary(1000, 'x');
  cache.store("used", binary);
  cache.store("unused", binary);
  std::ofstream(folder_ / "notes.txt") << std::string(5000, 'x');
  for (const fs::path& file : files()) {
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  }
  cache.find("used");
  cache.store("new", binary);
  EXPECT_TRUE(cache.find("used") && cache.find("new"));
  EXPECT_FALSE(cache.find("unused"));
  EXPECT_TRUE(fs::exists(folder_ / "notes.txt"));
}

TEST_F(Cache, a_reader_never_sees_half_an_entry) {
  const KernelCache cache(folder_);
  const std::string binary(1 << 20, 'x');
  cache.store("source", binary);
  const std::jthread writer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) cache.store("source", binary);
  });
  for (int turn = 0; turn < 50; ++turn) EXPECT_TRUE(cache.find("source") == binary);
}

TEST_F(Cache, says_when_its_folder_cannot_be_made) {
  std::ofstream(folder_) << "a file";
  EXPECT_FALSE(KernelCache(folder_ / "inside").store("source", "binary"));
}

}  // namespace
}  // namespace sprat::gpu
