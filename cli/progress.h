#pragma once

#include <chrono>
#include <cstdint>

namespace sprat::cli {

// A bar on standard error, if that is a terminal. It is gone once this is.
class Progress {
 public:
  // Zero for a size that is not known.
  explicit Progress(uint64_t total_bytes);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(uint64_t bytes, int64_t rows);

 private:
  uint64_t total_bytes_;
  bool is_shown_;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace sprat::cli
