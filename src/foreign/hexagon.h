// Libraries that hold a model for Qualcomm's Hexagon DSP, and drive it themselves.
#pragma once

#include <filesystem>
#include <optional>

#include "foreign/entry_point.h"

namespace sprat::foreign {

struct HexagonOptions {
  // The absolute path of the folder that holds the DSP's own code, libhexagon_nn_skel.so.
  std::optional<std::filesystem::path> skeleton_folder;
  std::shared_ptr<const void> folder_owner;  // Kept while the model is open.
  int debug_level = 0;

  // The library gives only an element's width, so the types here take precedence.
  Signature declared;
};

EntryPoint open_hexagon(std::span<const std::byte> library, const HexagonOptions& options);

}  // namespace sprat::foreign
