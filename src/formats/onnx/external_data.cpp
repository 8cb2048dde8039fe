#include "formats/onnx/external_data.h"

#include <algorithm>
#include <charconv>

namespace sprat::onnx {
namespace {

namespace fs = std::filesystem;

// Both paths are canonical.
bool is_beneath(const fs::path& file, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
         folder.end();
}

size_t number_entry(const StringMap& entries, std::string_view key, size_t otherwise) {
  const auto found = entries.find(key);
  if (found == entries.end()) return otherwise;
  const std::string_view text = found->second;
  size_t number = 0;
  const std::from_chars_result parsed = std::from_chars(text.begin(), text.end(), number);
  if (parsed.ec != std::errc() || parsed.ptr != text.end()) {
    fail(Fault::kModel, "its external data has the {} \"{}\", which is not a size", key, text);
  }
  return number;
}

}  // namespace

DataFolders data_folders(const std::optional<fs::path>& model,
                         const std::optional<fs::path>& external_data) {
  DataFolders folders;
  if (model) {
    folders.given = model->parent_path();
    std::error_code error;
    const fs::path real = fs::canonical(*model, error);
    if (!error) folders.resolved = real.parent_path();
  }
  if (external_data) folders.given = fs::absolute(external_data->empty() ? "." : *external_data);
  return folders;
}

bool is_local(std::string_view location) {
  const fs::path path(location);
  return !path.has_root_path() && location.find('\0') == std::string_view::npos &&
         std::find(path.begin(), path.end(), "..") == path.end();
}

fs::path ExternalData::resolve(std::string_view location) const {
  if (location.find('\0') != std::string_view::npos) {
    fail(Fault::kModel, "the location of its external data has a zero byte in it");
  }
  if (!is_local(location)) {
    fail(Fault::kModel, "its external data \"{}\" is outside the model's folder", location);
  }
  if (!folders_.given) {
    fail(Fault::kModel,
         "its data is in the external file \"{}\", but a model given as bytes has no folder; name "
         "one with the option external_data",
         location);
  }
  const fs::path path = *folders_.given / location;
  std::error_code error;
  const fs::path folder = fs::canonical(*folders_.given, error);
  fs::path real = error ? fs::path() : fs::canonical(path, error);
  if (error) {
    fail(Fault::kModel, "cannot read its external data \"{}\": {}", path.string(), error.message());
  }
  if (!is_beneath(real, folder) && !(folders_.resolved && is_beneath(real, *folders_.resolved))) {
    fail(Fault::kModel, "its external data \"{}\" is a link that leads outside the model's folder",
         location);
  }
  return real;
}

std::span<const std::byte> ExternalData::find(const StringMap& entries, size_t size) {
  const auto location = entries.find("location");
  if (location == entries.end() || location->second.empty()) {
    fail(Fault::kModel, "its external data has no location");
  }
  if (!file_ || location->second != location_) {
    file_.emplace(resolve(location->second));
    location_ = location->second;
  }
  const size_t offset = number_entry(entries, "offset", 0);
  const size_t length = number_entry(entries, "length", size);
  if (length != size) {
    fail(Fault::kModel, "its shape needs {} bytes, but its external data has {}", size, length);
  }
  const std::span<const std::byte> bytes = file_->bytes();
  if (offset > bytes.size() || size > bytes.size() - offset) {
    fail(Fault::kModel,
         "its external data \"{}\" is truncated: {} bytes are needed at offset {}, but the file "
         "has {} in all",
         location_, size, offset, bytes.size());
  }
  return bytes.subspan(offset, size);
}

}  // namespace sprat::onnx
