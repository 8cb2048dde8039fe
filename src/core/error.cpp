#include "core/error.h"

namespace sprat {

void throw_error(Fault fault, fmt::string_view format, fmt::format_args arguments) {
  throw Error(fault, fmt::vformat(format, arguments));
}

}  // namespace sprat
