#include "formats/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "core/error.h"

namespace sprat {

GzipStream::GzipStream(std::string_view compressed, size_t limit)
    : stream_(std::make_unique<z_stream>()), rest_(compressed), limit_(limit) {
  constexpr int kGzipWrapper = 16;
  if (inflateInit2(stream_.get(), MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
}

GzipStream::~GzipStream() { inflateEnd(stream_.get()); }

std::string_view GzipStream::next() {
  z_stream& stream = *stream_;
  stream.next_out = reinterpret_cast<Bytef*>(block_.data());
  stream.avail_out = kBlockBytes;
  while (stream.avail_out > 0 && !has_ended_) {
    const auto offered = static_cast<uInt>(std::min(rest_.size(), kBlockBytes));
    stream.next_in = reinterpret_cast<const Bytef*>(rest_.data());
    stream.avail_in = offered;
    const int status = inflate(&stream, Z_NO_FLUSH);
    rest_.remove_prefix(offered - stream.avail_in);
    if (status == Z_STREAM_END) {
      // Parallel compressors write one gzip member after another.
      has_ended_ = !rest_.starts_with(kGzipMagic);
      inflateReset(&stream);
    } else if (status == Z_MEM_ERROR) {
      throw std::bad_alloc();
    } else if (status != Z_OK) {
      fail(Fault::kModel, "it is damaged: {}", stream.msg ? stream.msg : "it ends too soon");
    }
  }
  const size_t count = kBlockBytes - stream.avail_out;
  if ((total_ += count) > limit_) too_large(limit_);
  return {block_.data(), count};
}

void GzipStream::too_large(size_t limit) {
  fail(Fault::kLimit, "it unpacks to more than {} bytes", limit);
}

}  // namespace sprat
