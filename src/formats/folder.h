// Models that are several files: a folder, an archive of one, or a list of parts.
#pragma once

#include "formats/bytes.h"
#include "formats/source.h"

namespace sprat {

struct Folder {
  std::string label;
  std::vector<SourcePart> files;

  // For an archive: removes the unpacked files once nothing needs them.
  std::shared_ptr<const void> unpacked = nullptr;
};

// The files directly in a folder, in order of name, less hidden ones.
std::vector<SourcePart> files_in(const std::filesystem::path& folder);

// Finds the one model among the files.
std::unique_ptr<Source> open_folder(const Folder& folder, const SourceOptions& options);

// Unpacks a .tar.gz into a temporary folder. Empty if the file is no such archive.
std::optional<Folder> unpack(const SourceBytes& archive);

// Recognises one file by its content.
std::unique_ptr<Source> open_file(SourceBytes source, const SourceOptions& options);

}  // namespace sprat
