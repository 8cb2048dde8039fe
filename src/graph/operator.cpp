#include "graph/operator.h"

namespace sprat {

void OperatorTable::add(std::span<const Operator> operators) {
  for (const Operator& op : operators) operators_[{op.domain, op.name}] = &op;
}

const Operator* OperatorTable::find(std::string_view domain, std::string_view name) const {
  const auto found = operators_.find({domain, name});
  return found == operators_.end() ? nullptr : found->second;
}

const Operator& OperatorTable::builtin(std::string_view name) const {
  const Operator* op = find("", name);
  if (op == nullptr) op = find(kFusedDomain, name);
  if (op == nullptr) fail(Fault::kInternal, "there is no operator {}", name);
  return *op;
}

}  // namespace sprat
