// Operators that keep as many elements as the data says.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "graph/call.h"
#include "ops/checks.h"
#include "ops/lanes.h"
#include "ops/ordering.h"

namespace sprat::ops {
namespace {

Tensor integers(Shape shape, const Call& call) {
  return {DType::kInt64, std::move(shape), call.allocator, "a list of indices"};
}

Tensor places_of_nonzeros(const Tensor& x, const Call& call) {
  const auto find = [&]<class T>(std::span<T> elements, const auto& is_set) {
    Tensor places = integers({std::count_if(elements.begin(), elements.end(), is_set)}, call);
    auto* place = places.data<int64_t>();
    for (int64_t i = 0; i < std::ssize(elements); ++i) {
      if (is_set(elements[i])) *place++ = i;
    }
    return places;
  };
  if (x.dtype() == DType::kString) {
    return find(x.elements<Text>(), [](Text text) { return text.size != 0; });
  }
  return ComputeTypes::dispatch(x.dtype(), [&]<class T>(T zero) {
    return find(x.elements<T>(), [zero](T element) { return element != zero; });
  });
}

std::vector<Datum> non_zero(const Call& call) {
  const Shape& shape = call.tensor(0).shape();
  const Tensor places = places_of_nonzeros(call.tensor(0), call);
  const int64_t count = places.count();
  const Tensor result = integers({std::ssize(shape), count}, call);
  for (int64_t i = 0; i < count; ++i) {
    int64_t rest = places.data<int64_t>()[i];
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      result.data<int64_t>()[axis * count + i] = rest % shape[axis];
    }
  }
  return {result};
}

// The first input as slices along "axis"; without one, as its elements.
struct Sliced {
  Sliced(const Call& call, const Attributes& attributes)
      : tensor(attributes.has("axis") ? call.tensor(0)
                                      : call.tensor(0).reshaped({call.tensor(0).count()})),
        axis(normalise_axis(attributes.get<int64_t>("axis", 0), tensor.shape().size())),
        lanes(tensor.shape(), axis) {}

  Tensor take(std::span<const int64_t> indices, const Allocator& allocator) const {
    Shape shape = tensor.shape();
    shape[axis] = std::ssize(indices);
    Tensor result(tensor.dtype(), shape, allocator, "a result");
    if (result.count() == 0) return result;
    const size_t bytes = lanes.inner * size_of(tensor.dtype());
    std::byte* target = result.data();
    for (int64_t block = 0; block < lanes.outer; ++block) {
      for (const int64_t index : indices) {
        std::memcpy(target, tensor.data() + (block * lanes.length + index) * bytes, bytes);
        target += bytes;
      }
    }
    // Strings would otherwise refer to the input's characters.
    return tensor.dtype() == DType::kString ? result.copy(allocator, "a result") : result;
  }

  Tensor tensor;
  int64_t axis;
  Lanes lanes;
};

std::vector<Datum> compress(const Call& call, const Attributes& attributes) {
  const Sliced x(call, attributes);
  const Tensor& condition = call.tensor(1);
  if (condition.dtype() != DType::kBool || condition.shape().size() != 1) {
    fail(Fault::kInput, "the condition must be a vector of bool, but is {} of shape {}",
         name_of(condition.dtype()), to_string(condition.shape()));
  }
  const Tensor places = places_of_nonzeros(condition, call);
  if (places.count() > 0) checked_index(places.elements<int64_t>().back(), x.lanes.length);
  return {x.take(places.elements<int64_t>(), call.allocator)};
}

using Order = std::function<bool(int64_t, int64_t)>;

// Whether one slice comes before another, going by their elements in row-major order.
template <class T, class Key>
Order slice_order(const Sliced& x, Key key) {
  return [=, data = x.tensor.data<T>(), lanes = x.lanes](int64_t a, int64_t b) {
    for (int64_t block = 0; lanes.inner > 0 && block < lanes.outer; ++block) {
      const T* first = data + (block * lanes.length + a) * lanes.inner;
      const T* second = data + (block * lanes.length + b) * lanes.inner;
      for (int64_t i = 0; i < lanes.inner; ++i) {
        if (key(first[i]) != key(second[i])) return key(first[i]) < key(second[i]);
      }
    }
    return false;
  };
}

Order slice_order(const Sliced& x) {
  if (x.tensor.dtype() == DType::kString) return slice_order<Text>(x, std::mem_fn(&Text::view));
  return ComputeTypes::dispatch(x.tensor.dtype(), [&]<class T>(T) {
    return slice_order<T>(x, [](T element) { return order_key(element); });
  });
}

// A stable sort, a byte of the keys at a time. Bytes in which no two differ are skipped.
void sort_numbers(const Tensor& x, std::span<int64_t> order, const Allocator& allocator) {
  const Buffer room =
      allocator.allocate(checked_mul(order.size(), 2 * sizeof(Ranked)), "a list of indices");
  std::span from(room.data<Ranked>(), order.size());
  std::span to(room.data<Ranked>() + order.size(), order.size());
  uint64_t differences = 0;
  ComputeTypes::dispatch(x.dtype(), [&]<class T>(T) {
    for (const int64_t i : order) {
      from[i] = {order_key(x.data<T>()[i]), i};
      differences |= from[i].key ^ from[0].key;
    }
  });
  for (int shift = 0; shift < 64; shift += 8) {
    if ((differences >> shift & 255) == 0) continue;
    std::array<size_t, 256> starts{};
    for (const Ranked& item : from) ++starts[item.key >> shift & 255];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), size_t{0});
    for (const Ranked& item : from) to[starts[item.key >> shift & 255]++] = item;
    std::swap(from, to);
  }
  std::transform(from.begin(), from.end(), order.begin(), std::mem_fn(&Ranked::index));
}

std::vector<Datum> unique(const Call& call, const Attributes& attributes) {
  const Sliced x(call, attributes);
  const Order is_before = slice_order(x);
  const Tensor order = integers({x.lanes.length}, call);
  const std::span<int64_t> sorted = order.elements<int64_t>();
  std::iota(sorted.begin(), sorted.end(), 0);
  if (x.lanes.outer * x.lanes.inner == 1 && x.tensor.dtype() != DType::kString) {
    sort_numbers(x.tensor, sorted, call.allocator);
  } else {
    std::stable_sort(sorted.begin(), sorted.end(),
                     [&](int64_t a, int64_t b) { return is_before(a, b); });
  }

  // At first each slice's entry is the index of the first that equals it.
  const Tensor inverse = integers({x.lanes.length}, call);
  auto* entries = inverse.data<int64_t>();
  int64_t count = 0;
  for (size_t i = 0; i < sorted.size(); ++i) {
    const bool is_new = i == 0 || is_before(sorted[i - 1], sorted[i]);
    entries[sorted[i]] = is_new ? sorted[i] : entries[sorted[i - 1]];
    count += is_new ? 1 : 0;
  }
  if (!flag(attributes, "sorted", true)) std::iota(sorted.begin(), sorted.end(), 0);
  const Tensor firsts = integers({count}, call);
  const Tensor counts = integers({count}, call);
  int64_t found = 0;
  for (const int64_t slice : sorted) {
    if (entries[slice] == slice) {
      firsts.data<int64_t>()[found] = slice;
      counts.data<int64_t>()[found] = 1;
      entries[slice] = found++;
    } else {
      entries[slice] = entries[entries[slice]];
      ++counts.data<int64_t>()[entries[slice]];
    }
  }
  return {x.take(firsts.elements<int64_t>(), call.allocator), firsts, inverse, counts};
}

template <std::vector<Datum> (*kCompute)(const Call&, const Attributes&)>
Computation with_attributes(const Node& node) {
  return {[attributes = node.attributes](const Call& call) { return kCompute(call, attributes); }};
}

constexpr std::array kOperators{
    Operator{.name = "NonZero",
             .prepare = [](const Node& /*node*/) { return Computation{non_zero}; },
             .result_type = type_is<DType::kInt64>},
    Operator{.name = "Compress",
             .inputs = {2, 2},
             .attributes = "axis",
             .prepare = with_attributes<compress>},
    Operator{.name = "Unique",
             .outputs = {1, 4},
             .attributes = "axis sorted",
             .prepare = with_attributes<unique>,
             .result_type = later_types_are<DType::kInt64>},
};

}  // namespace

std::span<const Operator> filtering_operators() { return kOperators; }

}  // namespace sprat::ops
