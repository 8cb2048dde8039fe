#include "cpu/cpu.h"

namespace sprat::cpu {

std::optional<Step> bind(const Site& site) {
  if (site.node().op->bind != nullptr) return std::nullopt;
  fail(Fault::kModel, "there is no CPU kernel for it");
}

std::string instruction_set() { return "none"; }

}  // namespace sprat::cpu
