// scikit-learn keeps a record for each node, and a checkpoint a dozen arrays for each tree. NumPy
// would take longer over a small tree than scikit-learn takes to unpickle it.
#include "checkpoint.h"

#include <nanobind/stl/optional.h>

#include <bit>
#include <cstring>

namespace sprat::python {
namespace {

using namespace nb::literals;

// The bytes of a contiguous array. None has none.
class Bytes {
 public:
  explicit Bytes(nb::handle array) {
    if (!array.is_none() && PyObject_GetBuffer(array.ptr(), &view_, PyBUF_SIMPLE) != 0) {
      throw nb::python_error();
    }
  }
  Bytes(const Bytes&) = delete;
  Bytes& operator=(const Bytes&) = delete;
  ~Bytes() { PyBuffer_Release(&view_); }

  size_t size() const { return view_.len; }

  template <class T>
  T at(size_t offset) const {
    if (offset > size() || size() - offset < sizeof(T)) {
      fail(SPRAT_MODEL_ERROR, "the arrays of a tree do not fit its nodes");
    }
    T value;
    std::memcpy(&value, static_cast<const char*>(view_.buf) + offset, sizeof(T));
    return value;
  }

 private:
  Py_buffer view_{};
};

// Where each field is in a node's record, from NumPy's type for it. Of an integer, the low bytes.
struct Layout {
  size_t size;
  size_t left;
  size_t right;
  size_t feature;
  size_t threshold;
  std::optional<size_t> missing_is_left;
  std::optional<size_t> value;
  std::optional<size_t> is_categorical;
  std::optional<size_t> set;
};

// Without a target, it only counts the bytes.
class Writer {
 public:
  explicit Writer(char* target) : target_(target) {}

  size_t size() const { return size_; }

  template <class T>
  void put(T value) {
    if (target_ != nullptr) std::memcpy(target_ + size_, &value, sizeof(T));
    size_ += sizeof(T);
  }

  // Calls `entry` for each index in turn.
  template <class T, class Entry>
  void array(size_t count, Entry entry) {
    put<uint64_t>(count);
    char* const first = target_ != nullptr ? target_ + size_ : nullptr;
    for (size_t i = 0; first != nullptr && i < count; ++i) {
      const auto value = static_cast<T>(entry(i));
      std::memcpy(first + i * sizeof(T), &value, sizeof(T));
    }
    size_ += count * sizeof(T);
  }

  // All nodes' items, and then where each node's start and end. `each(node, take)` gives them.
  template <class T, class Each>
  void lists(size_t nodes, const Each& each) {
    std::vector<uint64_t> ends{0};
    for (size_t node = 0; node < nodes; ++node) {
      ends.push_back(ends.back());
      each(node, [&](T /*item*/) { ++ends.back(); });
    }
    put(ends.back());
    for (size_t node = 0; node < nodes; ++node) each(node, [&](T item) { put(item); });
    array<uint64_t>(nodes, [&](size_t node) { return ends[node]; });
    array<uint64_t>(nodes, [&](size_t node) { return ends[node + 1]; });
  }

 private:
  char* target_;
  size_t size_ = 0;
};

// One of sprat._checkpoint.Tree.
class Tree {
 public:
  Tree(nb::handle tree, const Layout& layout)
      : layout_(layout), nodes_(tree[0]), values_(tree[1]), features_(tree[2]), sets_(tree[3]) {}

  void write(Writer& out, size_t width) const {
    constexpr uint8_t kAtMost = 3;
    const size_t count = nodes_.size() / layout_.size;
    const bool has_sets = sets_.size() > 0;
    out.put(static_cast<int32_t>(count));
    out.put(has_sets);
    out.array<uint8_t>(count, [&](size_t i) { return is_leaf(i) ? 0 : tests_set(i) ? 2 : 1; });
    out.array<int32_t>(count, [&](size_t i) { return field<int32_t>(i, layout_.left); });
    out.array<int32_t>(count, [&](size_t i) { return field<int32_t>(i, layout_.right); });
    out.array<int32_t>(count, [&](size_t i) { return feature(i); });
    out.array<uint8_t>(count, [&](size_t i) { return flag(i, layout_.missing_is_left); });
    out.array<double>(width == 1 ? count : 0, [&](size_t i) { return value(i); });
    out.array<double>(count, [&](size_t i) { return field<double>(i, layout_.threshold); });
    out.array<uint8_t>(count, [](size_t) { return kAtMost; });
    out.array<uint8_t>(has_sets ? count : 0, [](size_t) { return 0; });  // Members go left.
    out.lists<double>(width > 1 ? count : 0, [&](size_t i, const auto& take) {
      for (size_t k = 0; is_leaf(i) && k < width; ++k) take(value(i * width + k));
    });
    out.lists<uint32_t>(has_sets ? count : 0, [&](size_t i, const auto& take) {
      if (!is_leaf(i) && tests_set(i)) for_each_member(i, take);
    });
    out.put(std::array<uint8_t, 6 * 8 + 2 * 4>());  // No statistics and no optional fields.
  }

 private:
  template <class T>
  T field(size_t node, size_t offset) const {
    return nodes_.at<T>(node * layout_.size + offset);
  }
  bool flag(size_t node, std::optional<size_t> offset) const {
    return offset && field<uint8_t>(node, *offset) != 0;
  }

  bool is_leaf(size_t node) const { return field<int32_t>(node, layout_.left) <= 0; }
  bool tests_set(size_t node) const { return flag(node, layout_.is_categorical); }

  double value(size_t index) const {
    return layout_.value ? field<double>(index, *layout_.value)
                         : values_.at<double>(index * sizeof(double));
  }

  int64_t feature(size_t node) const {
    const auto own = field<int32_t>(node, layout_.feature);
    return features_.size() == 0 || is_leaf(node) ? own
                                                  : features_.at<int64_t>(own * sizeof(int64_t));
  }

  template <class Take>
  void for_each_member(size_t node, const Take& take) const {
    constexpr size_t kWords = 8;
    const size_t first = field<uint32_t>(node, layout_.set.value()) * kWords;
    for (uint32_t word = 0; word < kWords; ++word) {
      for (auto bits = sets_.at<uint32_t>((first + word) * 4); bits != 0; bits &= bits - 1) {
        take(word * 32 + std::countr_zero(bits));
      }
    }
  }

  const Layout& layout_;
  Bytes nodes_;
  Bytes values_;
  Bytes features_;
  Bytes sets_;
};

nb::bytes write_checkpoint(const nb::bytes& head, const nb::list& trees, const Layout& layout,
                           size_t width) {
  const auto write_trees = [&](char* target) {
    Writer out(target);
    for (const nb::handle tree : trees) Tree(tree, layout).write(out, width);
    return out.size();
  };
  nb::bytes file(static_cast<const void*>(nullptr), head.size() + write_trees(nullptr));
  write_trees(std::copy_n(head.c_str(), head.size(), PyBytes_AsString(file.ptr())));
  return file;
}

}  // namespace

void define_checkpoint(nb::module_& module) {
  using Offset = std::optional<size_t>;
  nb::class_<Layout>(module, "NodeLayout")
      .def(nb::init<size_t, size_t, size_t, size_t, size_t, Offset, Offset, Offset, Offset>(),
           "size"_a, "left"_a, "right"_a, "feature"_a, "threshold"_a, "missing_is_left"_a.none(),
           "value"_a.none(), "is_categorical"_a.none(), "set"_a.none());
  module.def("write_checkpoint", &write_checkpoint, "head"_a, "trees"_a, "layout"_a, "width"_a);
}

}  // namespace sprat::python
