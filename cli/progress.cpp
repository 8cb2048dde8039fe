#include "progress.h"

#include <unistd.h>

#include <algorithm>

#include "text.h"

namespace sprat::cli {

Progress::Progress(uint64_t total_bytes)
    : total_bytes_(total_bytes), is_shown_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (is_shown_) std::fputs("\x1b[K", stderr);
}

// The cursor goes back to the start, so that any message replaces the bar.
void Progress::show(uint64_t bytes, int64_t rows) {
  const auto now = std::chrono::steady_clock::now();
  if (!is_shown_ || now < next_) return;
  next_ = now + std::chrono::milliseconds(100);
  constexpr uint64_t kWidth = 30;
  std::string bar;
  if (total_bytes_ > 0) {
    const uint64_t percent = std::min<uint64_t>(bytes * 100 / total_bytes_, 100);
    bar =
        fmt::format("[{:<{}}] {:3}%  ", std::string(percent * kWidth / 100, '#'), kWidth, percent);
  }
  fmt::print(stderr, "{}{} rows\x1b[K\r", bar, rows);
}

}  // namespace sprat::cli
