#pragma once

#include <memory>
#include <string_view>
#include <vector>

struct z_stream_s;

namespace sprat {

inline constexpr std::string_view kGzipMagic = "\x1f\x8b";

// Inflates with zlib, which verifies the checksum. libarchive's own filter does not, and would hand
// over damaged weights.
class GzipStream {
 public:
  static constexpr size_t kBlockBytes = size_t{1} << 16;

  // The bytes must outlive the stream. It is a limit error if they inflate to more than `limit`.
  GzipStream(std::string_view compressed, size_t limit);
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;
  ~GzipStream();

  // The next block, valid until the next call. Empty at the end.
  std::string_view next();

  [[noreturn]] static void too_large(size_t limit);

 private:
  std::unique_ptr<z_stream_s> stream_;
  std::string_view rest_;
  size_t limit_;
  size_t total_ = 0;
  bool has_ended_ = false;
  std::vector<char> block_ = std::vector<char>(kBlockBytes);
};

}  // namespace sprat
