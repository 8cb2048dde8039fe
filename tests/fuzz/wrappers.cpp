#include "wrappers.h"

#define ZLIB_CONST
#include <arpa/inet.h>
#include <zlib.h>

#include <cstdint>
#include <cstdio>
#include <cstring>

#include "ops/images/fields.h"

namespace sprat::fuzz {
namespace {

std::string number(uint64_t value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

std::string counted(std::string_view bytes) { return number(bytes.size()).append(bytes); }

}  // namespace

std::string gzip_of_tar(std::string_view tar) {
  constexpr size_t kBlock = 512;
  constexpr size_t kChecksum = 148;
  constexpr size_t kMagic = 257;
  std::string mended(tar);
  for (size_t start = 0; start + kBlock <= tar.size(); start += kBlock) {
    if (!tar.substr(start + kMagic).starts_with("ustar")) continue;
    mended.replace(start + kChecksum, 8, 8, ' ');
    unsigned sum = 0;
    for (size_t i = 0; i < kBlock; ++i) sum += static_cast<unsigned char>(mended[start + i]);
    std::snprintf(&mended[start + kChecksum], 7, "%06o", sum & 0777777);
  }

  constexpr int kGzipWrapper = 16;
  z_stream stream{};
  deflateInit2(&stream, Z_NO_COMPRESSION, Z_DEFLATED, 9 + kGzipWrapper, 1, Z_DEFAULT_STRATEGY);
  std::string gzip(deflateBound(&stream, mended.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(mended.data());
  stream.avail_in = mended.size();
  stream.next_out = reinterpret_cast<Bytef*>(gzip.data());
  stream.avail_out = gzip.size();
  deflate(&stream, Z_FINISH);
  gzip.resize(stream.total_out);
  deflateEnd(&stream);
  return gzip;
}

std::string with_png_checksums(std::string_view file) {
  std::string mended(file);
  if (!file.starts_with("\x89PNG")) return mended;
  for (ops::images::Chunk chunk(file); chunk.end() <= file.size(); chunk = chunk.next()) {
    const std::string_view summed = chunk.summed();
    const uint32_t sum =
        htonl(crc32_z(0, reinterpret_cast<const Bytef*>(summed.data()), summed.size()));
    std::memcpy(&mended[chunk.end() - sizeof sum], &sum, sizeof sum);
  }
  return mended;
}

std::string with_relax_bytecode(std::string library, std::string_view bytecode) {
  const std::string imports = number(2) + number(0) + number(0) + number(0);
  const std::string modules = counted(imports + counted("relax.VMExecutable") + counted(bytecode));
  return library.replace(library.find(std::string(64, 'R')), modules.size(), modules);
}

}  // namespace sprat::fuzz
