// Weights that lie in files beside the model. A model may read nothing outside its own folder.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "core/os.h"
#include "formats/onnx/proto.h"

namespace sprat::onnx {

struct DataFolders {
  // Where the user says that the data is, or else the folder in the model's path.
  std::optional<std::filesystem::path> given;

  // The model's folder once links are followed. In the Hugging Face cache, the model and its data
  // are both links into one folder of blobs.
  std::optional<std::filesystem::path> resolved;
};

DataFolders data_folders(const std::optional<std::filesystem::path>& model,
                         const std::optional<std::filesystem::path>& external_data);

// Whether a location stays in its folder as it is written, links aside.
bool is_local(std::string_view location);

class ExternalData {
 public:
  explicit ExternalData(const DataFolders& folders) : folders_(folders) {}

  // The `size` bytes that a tensor's entries point to, as a part of file().
  std::span<const std::byte> find(const StringMap& entries, size_t size);

  const os::MappedFile& file() const { return *file_; }

  // The real path of a location's file, which is inside the model's folder.
  std::filesystem::path resolve(std::string_view location) const;

 private:
  const DataFolders& folders_;

  // One file is open at a time, since a model may have a file for each of thousands of tensors.
  std::string_view location_;
  std::optional<os::MappedFile> file_;
};

}  // namespace sprat::onnx
