// Models that are shared libraries. Whatever can be learnt from their files is, since opening one
// runs its code, and needs the user's consent.
#pragma once

#include "formats/bytes.h"
#include "formats/source.h"

namespace sprat::compiled {

inline constexpr std::string_view kHexagonEnding = "_hexagon_model.so";
inline constexpr std::string_view kHexagonSkeleton = "libhexagon_nn_skel.so";

struct Files {
  std::string label;
  SourceBytes library;
  std::optional<SourceBytes> graph = {};
  std::optional<SourceBytes> parameters = {};
  std::optional<SourceBytes> meta = {};
  bool has_relay_executable = false;
  bool is_named_hexagon = false;
  std::shared_ptr<const void> unpacked = nullptr;
};

std::unique_ptr<Source> open(Files files, const SourceOptions& options);

// A library that is given alone.
std::unique_ptr<Source> open(SourceBytes library, const SourceOptions& options);

bool is_model(const SourceBytes& library);

// For a .meta file beside a model that is not compiled: an error if it would change the results.
void expect_no_effect(const SourceBytes& meta);

}  // namespace sprat::compiled
