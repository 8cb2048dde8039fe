// A model file, whatever its format.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace sprat {

struct ForestSummary;

// What a file says about itself.
struct Description {
  std::string format;
  std::string producer;
  std::map<std::string, int64_t> opsets;
  std::vector<Spec> inputs;
  std::vector<Spec> outputs;
  std::map<std::string, std::string> metadata;
  std::map<std::string, int64_t> operators;  // How many nodes use each.
  std::vector<std::string> tensors;
  int64_t parameters = 0;
  int64_t weight_bytes = 0;
  std::set<std::string>
      external_data;  // The other files that hold weights, as the file names them.
  std::vector<std::string> unsupported;         // Each reason why the model cannot be run.
  std::map<std::string, std::string> header;    // The format's own fields, such as "doc_string".
  std::shared_ptr<const ForestSummary> forest;  // Null for any other model.
};

class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  // For messages: the path in quotes, or "the model".
  virtual const std::string& label() const = 0;

  // Reads no weights.
  virtual Description describe(const OperatorTable& operators) const = 0;

  // The format, the metadata and the header. It may leave out the rest, to be quick.
  virtual Description summarise(const OperatorTable& operators) const {
    return describe(operators);
  }

  // A graph that owns its weights and no longer needs the source. Its values have no types yet,
  // constants aside. If anything is unsupported, one model error names it all. Thread-safe.
  virtual Graph read(const OperatorTable& operators, const Allocator& allocator) const = 0;

  // Likewise, with the named tensors as its outputs. An input error for a name that is not there.
  virtual Graph read_part(const OperatorTable& operators, const Allocator& allocator,
                          std::span<const std::string> outputs) const;

  // Whether the model was compiled for one kind of device, which its own code then drives.
  virtual bool is_compiled() const { return false; }

  // read(), for a device such as "cuda:0". A device error if the model was compiled for another.
  virtual Graph read_for(std::string_view /*device*/, const OperatorTable& operators,
                         const Allocator& allocator) const {
    return read(operators, allocator);
  }
};

struct SourceOptions {
  std::optional<std::filesystem::path> external_data;
  bool allow_native_code = false;
  int hexagon_debug_level = 0;
};

// The path of a file or a folder. The format is recognised from the content.
std::unique_ptr<Source> open_source(const std::filesystem::path& path,
                                    const SourceOptions& options);

// The bytes must outlive the source.
std::unique_ptr<Source> open_source(std::span<const std::byte> bytes, const SourceOptions& options);

// One of a model's files, or a folder of them.
struct SourcePart {
  std::string name;  // Its ending gives the file's role. Empty for that of `path`.
  std::filesystem::path path = {};
  std::span<const std::byte> bytes = {};  // If there is no path. They must outlive the source.
};

// Reads the parts as if they were one folder.
std::unique_ptr<Source> open_source(std::span<const SourcePart> parts,
                                    const SourceOptions& options);

}  // namespace sprat
