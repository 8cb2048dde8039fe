#include "ops/forest.h"

#include <bitset>

#include "ops/whole.h"

namespace sprat::ops {
namespace {

using forest::Head;

enum Output : size_t { kPrediction, kMargin, kLabel, kLeaves };
using Wanted = std::bitset<kForestOutputs.size()>;

// The tensors that one run fills.
class Results {
 public:
  Results(const forest::Evaluator& evaluator, Wanted wanted, int64_t rows,
          const Allocator& allocator)
      : head_(evaluator.head()), wanted_(wanted), allocator_(allocator), values_(wanted.size()) {
    const auto make = [&](DType dtype, const Shape& row) {
      Shape shape(row.size() + 1, rows);
      std::copy(row.begin(), row.end(), shape.begin() + 1);
      return Tensor(dtype, std::move(shape), allocator, kResults);
    };
    if (wanted[kPrediction] && head_.lists_targets) {
      std::vector<Datum> targets;
      for (const int64_t classes : head_.class_counts) {
        targets.emplace_back(make(head_.dtype, {classes}));
      }
      values_[kPrediction] = {ValueKind::kSequence, std::move(targets)};
    } else if (wanted[kPrediction]) {
      values_[kPrediction] = make(head_.dtype, head_.prediction_shape());
    }
    if (wanted[kMargin]) values_[kMargin] = make(head_.dtype, head_.margin_shape);
    if (wanted[kLabel]) values_[kLabel] = make(head_.label_dtype(), head_.label_shape());
    if (wanted[kLeaves]) values_[kLeaves] = make(DType::kInt32, {evaluator.tree_count()});
  }

  int32_t* leaves() const {
    return wanted_[kLeaves] ? values_[kLeaves].tensor().data<int32_t>() : nullptr;
  }

  void write(int64_t row, std::span<double> margins) const {
    if (wanted_[kMargin]) store(margins, 0, head_.outputs(), values_[kMargin].tensor(), row);
    if (wanted_[kLabel]) {
      const Tensor& labels = values_[kLabel].tensor();
      head_.write_labels(margins, labels.data() + labels.bytes() / labels.shape()[0] * row);
    }
    if (!wanted_[kPrediction]) return;
    head_.apply_link(margins);
    if (!head_.lists_targets) {
      const int64_t count = head_.link == forest::Link::kLargest ? 1 : head_.outputs();
      return store(margins, 0, count, values_[kPrediction].tensor(), row, head_.adds_complement);
    }
    for (int64_t target = 0; target < head_.targets(); ++target) {
      store(margins, target * (head_.outputs() / head_.targets()), head_.class_count(target),
            values_[kPrediction].items(ValueKind::kSequence)[target].tensor(), row);
    }
  }

  std::vector<Datum> take() && {
    if (wanted_[kLabel]) values_[kLabel] = owning(values_[kLabel].tensor(), allocator_);
    return std::move(values_);
  }

 private:
  // Copies `count` columns from `first` on to the tensor's rows from `row` on.
  void store(std::span<const double> rows, int64_t first, int64_t count, const Tensor& tensor,
             int64_t row, bool adds_complement = false) const {
    FloatTypes::dispatch(tensor.dtype(), [&]<class T>(T) {
      T* next = tensor.data<T>() + row * (adds_complement ? 2 : count);
      for (size_t start = first; start < rows.size(); start += head_.outputs()) {
        if (adds_complement) *next++ = static_cast<T>(1 - rows[start]);
        for (const double value : rows.subspan(start, count)) *next++ = static_cast<T>(value);
      }
    });
  }

  const Head& head_;
  Wanted wanted_;
  const Allocator& allocator_;
  std::vector<Datum> values_;
};

Computation prepare(const Node& node) {
  Wanted wanted;
  for (size_t i = 0; i < wanted.size(); ++i) {
    wanted[i] = node.output(i) != nullptr && node.output(i)->use_count() > 0;
  }
  return {[evaluator = evaluator_of(node), wanted](const Call& call) {
    const Table& table = call.inputs[0].table();
    Results results(*evaluator, wanted, table.rows(), call.allocator);
    const auto write = [&](int64_t row, std::span<double> margins) { results.write(row, margins); };
    evaluator->run({table, call.allocator, call.team, write, results.leaves()});
    return std::move(results).take();
  }};
}

DType result_type(const Node& node, size_t output, std::span<const DType> /*inputs*/) {
  const std::shared_ptr<const forest::Evaluator> evaluator = evaluator_of(node);
  if (output == kLeaves) return DType::kInt32;
  return output == kLabel ? evaluator->head().label_dtype() : evaluator->head().dtype;
}

template <class T>
std::shared_ptr<const T> payload_of(const Node& node) {
  const auto found = node.attributes.entries().find(kForest);
  if (found == node.attributes.entries().end()) return nullptr;
  const auto* payload = std::get_if<std::shared_ptr<const Payload>>(&found->second);
  return payload != nullptr ? std::dynamic_pointer_cast<const T>(*payload) : nullptr;
}

constexpr std::array kOperators{Operator{.domain = kFusedDomain,
                                         .name = "Forest",
                                         .outputs = {0, kForestOutputs.size()},
                                         .prepare = prepare,
                                         .result_type = result_type}};

}  // namespace

std::shared_ptr<const forest::Forest> forest_of(const Node& node) {
  return payload_of<forest::Forest>(node);
}

std::shared_ptr<const forest::Evaluator> evaluator_of(const Node& node) {
  std::shared_ptr<const forest::Forest> forest = forest_of(node);
  return forest ? forest::plain_evaluator(std::move(forest)) : payload_of<forest::Evaluator>(node);
}

std::span<const Operator> forest_operators() { return kOperators; }

}  // namespace sprat::ops
