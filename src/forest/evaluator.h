#pragma once

#include <functional>
#include <memory>

#include "core/team.h"
#include "forest/forest.h"

namespace sprat::forest {

struct Job {
  const Table& table;
  const Allocator& allocator;
  Team& team;

  // Takes the margins of some rows, which it may change. Several threads may call it at once.
  std::function<void(int64_t first_row, std::span<double> margins)> finish;

  // If not null, receives the library's name for each row's leaf in each tree.
  int32_t* leaves = nullptr;
};

// A forest ready to run, from any number of threads at once.
class Evaluator : public Payload {
 public:
  explicit Evaluator(const Forest& forest) : head_(forest.head), trees_(std::ssize(forest.trees)) {}

  const Head& head() const { return head_; }
  int64_t tree_count() const { return trees_; }

  virtual void run(const Job& job) const = 0;

 private:
  Head head_;
  int64_t trees_;
};

// One row and one tree at a time, in double precision. It is the oracle for the other.
std::shared_ptr<const Evaluator> plain_evaluator(std::shared_ptr<const Forest> forest);

// Reaches the same leaves, by whichever method a cost rule picks for the forest and the number of
// rows. A row's result has the same bits whatever the method. It does not need `forest` afterwards.
std::shared_ptr<const Evaluator> tuned_evaluator(const Forest& forest, const Allocator& allocator);

}  // namespace sprat::forest
