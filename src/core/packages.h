// Finding libraries that pip installed, which are outside the loader's path.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace sprat {

// Names the folder of one package, such as site-packages/nvidia.
void add_package_folder(const std::filesystem::path& folder);

// Where the package `name` may be: in any folder that was named, beside Sprat's own package, or in
// the active environment. The folders need not exist.
std::vector<std::filesystem::path> package_folders(std::string_view name);

// Empty if the folder cannot be read.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

}  // namespace sprat
