#include "graph/attributes.h"

namespace sprat {

void Attributes::set(std::string_view name, Attribute value) {
  entries_.insert_or_assign(std::string(name), std::move(value));
}

void Attributes::erase(std::string_view name) { entries_.erase(std::string(name)); }

const Attribute& Attributes::at(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail(Fault::kModel, "attribute \"{}\" is missing", name);
  return found->second;
}

}  // namespace sprat
