// What the steps built on a matrix product share: packed weights, and the cut into blocks.
#pragma once

#include <memory>

#include "cpu/work.h"
#include "graph/step.h"

namespace sprat::cpu {

// How a weight's elements form matrices of `depth` rows and `columns`, one for each group.
struct WeightLayout {
  int64_t groups;
  int64_t depth;
  int64_t columns;

  // Zero if stored [depth][columns]. Otherwise stored [group][column][depth / taps][taps], as
  // convolutions are, and the packed depth is ordered by tap first.
  int64_t taps;
};

struct PackedWeights {
  Buffer buffer;
  int64_t group_floats;
  bool is_finite = true;

  // Set if the columns have been scaled for multiplying by pairs. It points into `notes`.
  std::optional<kernels::Balance> balance = {};
  Buffer notes = {};

  const float* group(int64_t index) const { return buffer.data<float>() + index * group_floats; }
};

// Shares out the making of a form of weights. Each call has `floats` of scratch space.
void for_each_panel(const Site& site, int64_t panels, int64_t floats,
                    const std::function<void(int64_t panel, float* scratch)>& body);

// One panel from `filters` that are each [channel][tap]. `scratch` has room for a panel.
void pack_by_tap(const kernels::Kernels& kernels, const float* weights, int64_t filters,
                 int64_t channels, int64_t taps, float* scratch, float* panel);

// The panels of a constant, which from then on is held in this form alone.
std::shared_ptr<const PackedWeights> pack_weights(const Site& site, const kernels::Kernels& kernels,
                                                  const WeightLayout& layout);

// Whether such weights are large enough to gain from pairs on this CPU, and whether so many rows
// are.
bool gains_from_pairs(const kernels::Kernels& kernels, const WeightLayout& layout);
bool has_rows_for_pairs(int64_t rows);

// Readies the panels of one group for pairs. If that declines, they are spoilt.
void balance(const Site& site, const kernels::Kernels& kernels, const WeightLayout& layout,
             PackedWeights& packed);

// As pack_weights, but balanced if they gain from that.
std::shared_ptr<const PackedWeights> pack_balanced_weights(const Site& site,
                                                           const kernels::Kernels& kernels,
                                                           const WeightLayout& layout);

// The epilogue of a Linear or a ConvNhwc in one run.
kernels::Epilogue epilogue_of(const Frame& frame, const Activation& activation);

// Of a product of floats: as written, by pairs, or skipping the rows' zeros.
enum class Method { kDirect, kPaired, kSparse };

// Whether a task finds its weights as panels, or has to pack or decode them.
enum class Weights { kPacked, kUnpacked, kCoded };

// A product's result, cut into one block for each task.
class Blocks {
 public:
  Blocks(const kernels::Kernels& kernels, int64_t rows, int64_t depth, int64_t columns, int threads,
         Method method = Method::kDirect, Weights weights = Weights::kPacked);

  // No block of a product with up to `rows` has more rows than this.
  static int64_t bound_on_rows(int64_t rows);

  int64_t count() const { return rows_.parts() * columns_.parts(); }
  int64_t most_rows() const { return rows_.longest(); }
  int64_t most_columns() const { return columns_.longest(); }
  bool splits_columns() const { return columns_.parts() > 1; }
  Range rows(int64_t task) const { return rows_[task / columns_.parts()]; }
  Range columns(int64_t task) const { return columns_[task % columns_.parts()]; }

 private:
  Partition rows_;
  Partition columns_;
};

}  // namespace sprat::cpu
