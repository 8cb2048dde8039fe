// The kinds whose files say next to nothing until the library is opened.
#include "foreign/hexagon.h"
#include "foreign/treelite.h"
#include "formats/compiled/kinds.h"

namespace sprat::compiled {
namespace {

namespace fs = std::filesystem;

// For a library that is given as bytes, `external_data` stands for its folder.
std::optional<fs::path> skeleton_folder(const Material& material) {
  std::optional<fs::path> folder = material.options.external_data;
  if (const auto& path = material.files.library.path(); path && !folder) {
    folder = path->parent_path();
  }
  std::error_code absent;
  if (!folder || !fs::exists(*folder / kHexagonSkeleton, absent)) return std::nullopt;
  return fs::canonical(*folder, absent);
}

}  // namespace

std::optional<Reading> read_hexagon(const Material& material) {
  if (!material.files.is_named_hexagon && !material.library.exports_prefix("dlr_hexagon_")) {
    return std::nullopt;
  }
  const foreign::HexagonOptions options{.skeleton_folder = skeleton_folder(material),
                                        .folder_owner = material.files.unpacked,
                                        .debug_level = material.options.hexagon_debug_level,
                                        .declared = material.meta.declared};
  Reading reading{{.format = "hexagon", .producer = "Hexagon NN"}};
  if (options.skeleton_folder && !material.files.unpacked) {
    reading.description.external_data.emplace(kHexagonSkeleton);
  }
  if (const std::string& type = material.meta.unknown_type; !type.empty()) {
    reading.description.unsupported.push_back(fmt::format("the element type \"{}\"", type));
  }
  reading.open = [=](std::string_view /*device*/, const Allocator& /*allocator*/) {
    return EntryPoints{foreign::open_hexagon(material.code(), options)};
  };
  return reading;
}

std::optional<Reading> read_treelite(const Material& material) {
  const Elf& library = material.library;
  if (!library.exports("get_num_class") && !library.exports("get_num_output_group")) {
    return std::nullopt;
  }
  const char* producer = library.exports("get_num_target") ? "TL2cgen" : "Treelite";
  Reading reading{{.format = "treelite", .producer = producer}};
  reading.open = [=](std::string_view /*device*/, const Allocator& allocator) {
    foreign::TreeliteModel model =
        foreign::open_treelite(material.code(), material.meta.zeros_are_missing, allocator);
    return EntryPoints{std::move(model.prediction), std::move(model.margin)};
  };
  return reading;
}

}  // namespace sprat::compiled
