#include "forest/adder.h"

#include <array>
#include <cstring>

namespace sprat::forest {
namespace {

// What the kernels may read past the last value.
constexpr size_t kSlack = 16;

// With room to spare for a run's sum, and for taking a tree's smallest leaf away.
bool fits_float(double value) {
  return value == 0 || (std::abs(value) > 1e-30 && std::abs(value) < 1e36);
}

template <int kRows, class Value>
void add_rows(const Value* values, const uint32_t* leaves, int64_t stride, uint32_t trees,
              double* sums, int64_t outputs) {
  std::array<Value, kRows> totals{};
  for (; trees > 0; --trees, leaves += stride) {
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) totals[i] += values[leaves[i]];
  }
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) sums[i * outputs] += totals[i];
}

}  // namespace

Adder::Adder(const Forest& forest, const Schedule& schedule, const kernels::ForestKernels& kernels,
             const Allocator& allocator)
    : kernels_(kernels),
      width_(forest.leaves.width),
      first_sums_(forest.head.outputs(), forest.leaves.empty_sum()) {
  const std::span<const double> values = forest.leaves.values;
  if (!forest.leaves.are_plain_sums()) {
    general_ = forest.leaves;
  } else if (schedule.swept_trees > 1 && !forest.takes_votes() &&
             std::all_of(values.begin(), values.end(), [](double x) { return fits_float(x); })) {
    narrow(forest, allocator);
    if (width_ == 1 && kernels.sum_planes != nullptr) make_planes(forest, schedule, allocator);
  } else {
    doubles_ = Array<double>(values.size() + kSlack, allocator);
    std::fill_n(std::copy(values.begin(), values.end(), doubles_.data()), kSlack, 0);
  }
}

// A first tree often holds the targets' mean. What all of a tree's leaves have in common goes into
// the first sums, so that float32's digits are spent on what differs.
void Adder::narrow(const Forest& forest, const Allocator& allocator) {
  const std::span<const double> values = forest.leaves.values;
  floats_ = Array<float>(values.size() + kSlack, allocator);
  std::fill_n(floats_.data() + values.size(), kSlack, 0);
  for (const Tree& tree : forest.trees) {
    const size_t end = (tree.first_leaf + tree.leaves) * width_;
    for (int64_t column = 0; column < width_; ++column) {
      const size_t first = tree.first_leaf * width_ + column;
      double least = values[first];
      double most = least;
      for (size_t i = first; i < end; i += width_) {
        least = std::min(least, values[i]);
        most = std::max(most, values[i]);
      }
      const double common = std::clamp(0.0, least, most);
      first_sums_[tree.output + column] += common;
      for (size_t i = first; i < end; i += width_) {
        floats_[i] = static_cast<float>(values[i] - common);
      }
    }
  }
}

void Adder::make_planes(const Forest& forest, const Schedule& schedule,
                        const Allocator& allocator) {
  size_t total = 0;
  for (size_t i = 0; i < schedule.swept_trees; ++i) {
    const uint32_t leaves = forest.trees[schedule.order[i]].leaves;
    planed_.push_back({nullptr, leaves <= kernels::kMostPlaneLeaves ? divide_up(leaves, 16U) : 0});
    total += planed_.back().count;
  }
  planes_ = Array<kernels::LeafPlanes>(total, allocator);
  kernels::LeafPlanes* next = planes_.data();
  for (size_t i = 0; i < planed_.size(); ++i) {
    const Tree& tree = forest.trees[schedule.order[i]];
    planed_[i].planes = next;
    std::array<uint32_t, 16> before{};
    for (uint32_t group = 0; group < planed_[i].count; ++group) {
      std::array<uint32_t, 16> bits{};
      std::memcpy(bits.data(), &floats_[tree.first_leaf + 16 * group],
                  std::min(tree.leaves - 16 * group, 16U) * sizeof(float));
      for (int byte = 0; byte < 4; ++byte) {
        for (int leaf = 0; leaf < 16; ++leaf) {
          next[group].bytes[byte][leaf] = (bits[leaf] ^ before[leaf]) >> 8 * byte;
        }
      }
      before = bits;
    }
    next += planed_[i].count;
  }
}

void Adder::start(std::span<double> sums) const {
  for (size_t output = 0; output < first_sums_.size(); ++output) {
    for (size_t i = output; i < sums.size(); i += first_sums_.size()) sums[i] = first_sums_[output];
  }
}

template <class Value>
void Adder::add_plain(const Value* values, const TreeRun& run, const uint32_t* leaves,
                      int64_t stride, int64_t rows, double* sums) const {
  if (width_ > 1) {
    return kernels_.of<Value>().add_vectors(values, width_, leaves, stride, run.trees, rows, sums);
  }
  const int64_t outputs = std::ssize(first_sums_);
  sums += run.output;
  int64_t row = 0;
  for (; row + 8 <= rows; row += 8) {
    add_rows<8>(values, leaves + row, stride, run.trees, sums + row * outputs, outputs);
  }
  for (; row < rows; ++row) {
    add_rows<1>(values, leaves + row, stride, run.trees, sums + row * outputs, outputs);
  }
}

template <class T>
void Adder::add(const TreeRun& run, const uint32_t* leaves, const Block<T>& block,
                double* sums) const {
  if (!floats_.empty())
    return add_plain(floats_.data(), run, leaves, block.stride, block.rows, sums);
  if (!general_) return add_plain(doubles_.data(), run, leaves, block.stride, block.rows, sums);
  for (uint32_t tree = 0; tree < run.trees; ++tree, leaves += block.stride) {
    for (int64_t row = 0; row < block.rows; ++row) {
      general_->add(leaves[row], block, row, sums + row * first_sums_.size() + run.output);
    }
  }
}

template void Adder::add(const TreeRun&, const uint32_t*, const Block<float>&, double*) const;
template void Adder::add(const TreeRun&, const uint32_t*, const Block<double>&, double*) const;

void Adder::add(const TreeRun& run, const kernels::Lane* places, int64_t rows, double* sums) const {
  std::array<float, kernels::kSweepRows> totals;
  kernels_.sum_planes({&planed_[run.first], run.trees}, places, totals.data());
  const int64_t outputs = std::ssize(first_sums_);
  for (int64_t row = 0; row < rows; ++row) sums[row * outputs + run.output] += totals[row];
}

}  // namespace sprat::forest
