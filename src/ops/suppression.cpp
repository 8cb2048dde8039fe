#include <algorithm>

#include "graph/call.h"
#include "ops/checks.h"
#include "ops/ordering.h"
#include "ops/pace.h"

namespace sprat::ops {
namespace {

// Sides are computed in float32, as the specification's reference does, so that an overlap
// exactly at the threshold falls the same way.
struct Box {
  std::array<float, 2> low;
  std::array<float, 2> high;

  static Box of(const float* numbers, bool is_centred) {
    Box box{};
    for (size_t i = 0; i < 2; ++i) {
      const float a = numbers[i];
      const float b = numbers[i + 2];
      box.low[i] = is_centred ? a - b / 2 : std::min(a, b);
      box.high[i] = is_centred ? a + b / 2 : std::max(a, b);
    }
    return box;
  }

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  bool overlaps(const Box& other, float threshold) const {
    float common = 1;
    for (size_t i = 0; i < 2; ++i) {
      const float side = std::min(high[i], other.high[i]) - std::max(low[i], other.low[i]);
      if (side <= 0) return false;
      common *= side;
    }
    return common / (area() + other.area() - common) > threshold;
  }
};

// An empty tensor counts as one that is left out.
template <class T>
std::optional<T> setting(const Call& call, size_t input, std::string_view name) {
  if (!call.has_input(input) || call.tensor(input).count() == 0) return std::nullopt;
  if (call.tensor(input).count() != 1 || call.tensor(input).dtype() != kDTypeOf<T>) {
    fail(Fault::kInput, "{} must be one {}", name, name_of(kDTypeOf<T>));
  }
  return *call.tensor(input).data<T>();
}

// The search in one class of one image.
struct Suppression {
  int64_t boxes;
  int64_t most;
  float overlap;
  std::optional<float> least_score;
  bool is_centred;

  // Writes the indices of the boxes that stay, best first, and returns their number.
  int64_t select(const float* corners, const float* scores, Ranked* heap, Box* kept,
                 int64_t* indices, Pace pace) const {
    Ranked* end = heap;
    for (int64_t i = 0; i < boxes; ++i) {
      if (!least_score || scores[i] > *least_score) *end++ = {order_key(scores[i]), i};
    }
    const auto is_worse = [](const Ranked& a, const Ranked& b) { return b < a; };
    std::make_heap(heap, end, is_worse);
    int64_t count = 0;
    for (; end != heap && count < most; std::pop_heap(heap, end--, is_worse)) {
      pace.spend(count);
      const Box box = Box::of(corners + 4 * heap->index, is_centred);
      const auto hides = [&](const Box& better) { return box.overlaps(better, overlap); };
      if (std::any_of(kept, kept + count, hides)) continue;
      kept[count] = box;
      indices[count++] = heap->index;
    }
    return count;
  }
};

void check_operands(const Tensor& boxes, const Tensor& scores) {
  if (boxes.dtype() != DType::kFloat32 || scores.dtype() != DType::kFloat32) {
    fail(Fault::kModel, "boxes and scores must be float32");
  }
  const Shape& shape = scores.shape();
  if (shape.size() != 3 || boxes.shape() != Shape{shape[0], shape[2], 4}) {
    fail(Fault::kInput, "boxes of shape {} do not fit scores of shape {}", to_string(boxes.shape()),
         to_string(shape));
  }
}

Tensor suppress(const Call& call, bool is_centred) {
  const Tensor& boxes = call.tensor(0);
  const Tensor& scores = call.tensor(1);
  check_operands(boxes, scores);
  const int64_t classes = scores.shape()[1];
  const int64_t count = scores.shape()[2];
  const int64_t most = std::clamp<int64_t>(
      setting<int64_t>(call, 2, "max_output_boxes_per_class").value_or(0), 0, count);
  const Suppression suppression{count, most, setting<float>(call, 3, "iou_threshold").value_or(0),
                                setting<float>(call, 4, "score_threshold"), is_centred};
  const int64_t searches = most > 0 ? scores.shape()[0] * classes : 0;
  const size_t threads = call.team.threads();
  const Buffer heaps =
      call.allocator.allocate(checked_mul<size_t>(count, threads * sizeof(Ranked)), "the boxes");
  const Buffer kept =
      call.allocator.allocate(checked_mul<size_t>(most, threads * sizeof(Box)), "the boxes");
  const Tensor indices(DType::kInt64, {searches, most}, call.allocator, "the boxes");
  const Tensor found(DType::kInt64, {searches}, call.allocator, "the boxes");
  call.team.for_each(searches, [&](int64_t search, int thread) {
    found.data<int64_t>()[search] = suppression.select(
        boxes.data<float>() + search / classes * count * 4, scores.data<float>() + search * count,
        heaps.data<Ranked>() + thread * count, kept.data<Box>() + thread * most,
        indices.data<int64_t>() + search * most, Pace(call.team));
  });

  int64_t total = 0;
  for (const int64_t selected : found.elements<int64_t>()) total += selected;
  Tensor result(DType::kInt64, {total, 3}, call.allocator, "a result");
  auto* row = result.data<int64_t>();
  for (int64_t search = 0; search < searches; ++search) {
    for (int64_t i = 0; i < found.data<int64_t>()[search]; ++i, row += 3) {
      row[0] = search / classes;
      row[1] = search % classes;
      row[2] = indices.data<int64_t>()[search * most + i];
    }
  }
  return result;
}

Computation prepare_suppression(const Node& node) {
  return {[is_centred = flag(node.attributes, "center_point_box")](const Call& call) {
    return std::vector<Datum>{suppress(call, is_centred)};
  }};
}

constexpr std::array kOperators{
    Operator{.name = "NonMaxSuppression",
             .inputs = {2, 5},
             .attributes = "center_point_box",
             .prepare = prepare_suppression,
             .result_type = type_is<DType::kInt64>},
};

}  // namespace

std::span<const Operator> suppression_operators() { return kOperators; }

}  // namespace sprat::ops
