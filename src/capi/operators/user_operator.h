// An operator that a program has registered, and its nodes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "sprat/sprat.h"

namespace sprat::capi {

using UserData = std::unique_ptr<void, void (*)(void*)>;

// Takes over `data`, which a null function leaves alone.
UserData own(void* data, void (*free)(void*));

// How often this thread's last error has been set.
size_t failure_count();

[[noreturn]] void throw_failure(sprat_status status, bool has_message);

// Calls a user's function, and throws if it fails.
template <class Function, class... Args>
void call_user(Function function, Args... arguments) {
  const size_t failures = failure_count();
  const sprat_status status = function(arguments...);
  if (status != SPRAT_OK) throw_failure(status, failure_count() != failures);
}

sprat_operand to_operand(DType dtype, const Shape& shape, const void* data);

class UserOperator : public Operator, public std::enable_shared_from_this<UserOperator> {
 public:
  UserOperator(const sprat_operator& definition, std::string_view domain_name, UserData user_data);
  UserOperator(const UserOperator&) = delete;
  UserOperator& operator=(const UserOperator&) = delete;

  size_t input_count() const { return input_types_.size(); }
  size_t output_count() const { return output_types_.size(); }

  // A model error unless the operator takes an input of this type.
  void check_input(size_t index, DType dtype) const;
  DType output_type(size_t index, DType first_input) const;

 private:
  friend class UserNode;

  static void adopt(Node& node);

  UserData user_data_;
  sprat_operator functions_;
  std::string domain_;
  std::string name_;
  std::string attributes_;
  std::vector<DType> input_types_;
  std::vector<DType> output_types_;

  // What nodes point to once they are read. Rewrites know some operators by name alone, so a
  // namesake of one of Sprat's own goes by its full name there.
  std::string running_name_;
  Operator running_;
};

// A node's attributes as C sees them, and the user's state for it.
class UserNode final : public Payload {
 public:
  UserNode(std::shared_ptr<const UserOperator> op, const Node& node);

  static std::shared_ptr<const UserNode> of(const Node& node);

  const UserOperator& op() const { return *op_; }
  void compute(sprat_call& call) const;
  void shape_rule(sprat_shapes& shapes) const;

 private:
  void* state() const { return op_->functions_.prepare ? state_.get() : op_->user_data_.get(); }

  std::shared_ptr<const UserOperator> op_;
  std::string name_;
  std::map<std::string, Tensor> values_;
  std::vector<sprat_attribute> attributes_;
  sprat_node view_;
  UserData state_;
};

// The two ways in which a node runs: as a step if it has a shape rule, or else on whole values.
void infer_user_node(Node& node);
Step bind_user_node(const Site& site);
Computation prepare_user_node(const Node& node);

}  // namespace sprat::capi
