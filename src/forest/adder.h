// Adds up the leaves that rows have reached, a run of trees at a time.
#pragma once

#include <optional>

#include "forest/array.h"
#include "forest/schedule.h"
#include "kernels/forest.h"

namespace sprat::forest {

class Adder {
 public:
  // Where trees are swept, looking leaves up is much of the work, so their values are kept as
  // float32 if all fit. Otherwise they stay float64.
  Adder(const Forest& forest, const Schedule& schedule, const kernels::ForestKernels& kernels,
        const Allocator& allocator);

  // `sums` has a row of outputs for each row of the block.
  void start(std::span<double> sums) const;

  // `leaves` has the block's stride.
  template <class T>
  void add(const TreeRun& run, const uint32_t* leaves, const Block<T>& block, double* sums) const;

  // The same from each leaf's place in its tree, for a swept run that takes_places().
  bool takes_places(const TreeRun& run) const {
    return run.first + run.trees <= planed_.size() && planed_[run.first + run.trees - 1].count > 0;
  }
  void add(const TreeRun& run, const kernels::Lane* places, int64_t rows, double* sums) const;

 private:
  void narrow(const Forest& forest, const Allocator& allocator);
  void make_planes(const Forest& forest, const Schedule& schedule, const Allocator& allocator);

  template <class Value>
  void add_plain(const Value* values, const TreeRun& run, const uint32_t* leaves, int64_t stride,
                 int64_t rows, double* sums) const;

  const kernels::ForestKernels& kernels_;
  int64_t width_;
  std::vector<double> first_sums_;

  // One of these three holds the values.
  std::optional<Leaves> general_;
  Array<double> doubles_;
  Array<float> floats_;

  Array<kernels::LeafPlanes> planes_;
  std::vector<kernels::PlanedTree> planed_;  // In the schedule's order. Some have no planes.
};

}  // namespace sprat::forest
