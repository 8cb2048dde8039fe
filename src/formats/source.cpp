#include "formats/source.h"

#include <array>

#include "formats/bytes.h"
#include "formats/compiled/compiled.h"
#include "formats/compiled/elf.h"
#include "formats/folder.h"
#include "formats/forest/forests.h"
#include "formats/gzip.h"
#include "formats/onnx/onnx.h"
#include "formats/outputs.h"

namespace sprat {
namespace {

using namespace std::string_view_literals;

// A kind of file that people mistake for a model that Sprat runs.
struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view kind;
};

constexpr std::string_view kPickle =
    "a Python pickle, which Sprat never opens, since that runs code. If you trust it, open it in "
    "Python, and then pass a forest to sprat.load or export any other model to ONNX";

constexpr std::string_view kTar = "a tar archive; unpack it, or compress it with gzip";

constexpr auto kBinarySignatures = std::to_array<Signature>({
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint; unpack it or export to ONNX"},
    {0, "\x80\x02", kPickle},
    {0, "\x80\x03", kPickle},
    {0, "\x80\x04", kPickle},
    {0, "\x80\x05", kPickle},
    {0, "\x78\x5e", kPickle},  // As joblib compresses it.
    {0, "binf", "in XGBoost's old binary format; load it there, and save it as JSON"},
    {4, "\0\0\0\0{\""sv, "a safetensors file, which holds weights but no graph; export to ONNX"},
    {0, kGzipMagic, "a gzip archive; unpack it"},
    {257, "ustar\0"sv, kTar},    // As POSIX has it,
    {257, "ustar  \0"sv, kTar},  // and GNU.
    {0, "\x89HDF", "an HDF5 file, such as a Keras model; export to ONNX"},
    {0, "GGUF", "a GGUF file"},
    {4, "TFL3", "a TensorFlow Lite model"},
    {4, "ORTM", "in ONNX Runtime's own format; use the ONNX file that it was made from"},
    {0, "\x93NUMPY", "a NumPy array"},
});

constexpr auto kTextSignatures = std::to_array<Signature>({
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the real file with \"git lfs pull\""},
    {0, "<", "an HTML or XML page, as a failed download leaves"},
    {0, "{", "JSON text"},
});

const Signature* match(std::span<const Signature> signatures, std::string_view bytes) {
  for (const Signature& signature : signatures) {
    if (bytes.size() > signature.offset &&
        bytes.substr(signature.offset).starts_with(signature.bytes)) {
      return &signature;
    }
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<Source> open_file(SourceBytes source, const SourceOptions& options) {
  const std::string_view bytes = source.view();
  if (bytes.empty()) fail(Fault::kModel, "{} is empty", source.label());
  if (bytes.starts_with(compiled::kElfMagic)) return compiled::open(std::move(source), options);
  if (const std::optional<Folder> folder = unpack(source)) return open_folder(*folder, options);
  if (std::unique_ptr<Source> trees = forest::open(source)) return trees;

  const Signature* other = match(kBinarySignatures, bytes);
  if (other == nullptr) other = match(kTextSignatures, source.text());
  if (other != nullptr) {
    fail(Fault::kModel, "{} is not an ONNX model: it is {}", source.label(), other->kind);
  }
  return onnx::open(std::move(source), options);
}

Graph Source::read_part(const OperatorTable& operators, const Allocator& allocator,
                        std::span<const std::string> outputs) const {
  Graph graph = read(operators, allocator);
  choose_outputs(graph, outputs);
  return graph;
}

std::unique_ptr<Source> open_source(const std::filesystem::path& path,
                                    const SourceOptions& options) {
  if (std::error_code absent; std::filesystem::is_directory(path, absent)) {
    return open_folder({'"' + path.string() + '"', files_in(path)}, options);
  }
  return open_file(SourceBytes(path), options);
}

std::unique_ptr<Source> open_source(std::span<const std::byte> bytes,
                                    const SourceOptions& options) {
  return open_file(SourceBytes(bytes), options);
}

}  // namespace sprat
