#pragma once

#include <string_view>

namespace sprat::ops::images {

// What makes stored pixels upright: the mirrorings first, and then the exchange of the two axes.
struct Orientation {
  bool mirrors_columns = false;
  bool mirrors_rows = false;
  bool transposes = false;
};

// From a JPEG or PNG file's EXIF block. As in viewers, a damaged block counts as none.
Orientation orientation_of(std::string_view file);

}  // namespace sprat::ops::images
