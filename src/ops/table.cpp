#include "ops/table.h"

#include "ops/families.h"

namespace sprat {

const OperatorTable& builtin_operators() {
  static const OperatorTable table = [] {
    OperatorTable all;
    all.add(ops::fused_operators());
    return all;
  }();
  return table;
}

}  // namespace sprat
