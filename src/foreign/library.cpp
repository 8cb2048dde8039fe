#include "foreign/library.h"

namespace sprat::foreign {

Library::Library(std::span<const std::byte> bytes) : copy_(bytes) {
  std::string cause;
  handle_ = os::open_library(path(), cause, os::Linking::kNow);
  if (handle_ != nullptr) return;
  // The copy's name would mean nothing to the user.
  const std::string prefix = path().string() + ": ";
  fail(Fault::kModel, "its library cannot be opened: {}",
       cause.substr(cause.starts_with(prefix) ? prefix.size() : 0));
}

}  // namespace sprat::foreign
