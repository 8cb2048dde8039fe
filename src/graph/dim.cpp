#include "graph/dim.h"

#include <algorithm>

#include "core/checked.h"

namespace sprat {
namespace {

// Cancelling is only a simplification, so it may give up on products that no real shape has.
constexpr size_t kMostFactors = 16;

}  // namespace

int64_t DimTape::compute(Op op, int64_t a, int64_t b) {
  switch (op) {
    case Op::kAdd: return checked_add(a, b);
    case Op::kSub: return checked_sub(a, b);
    case Op::kMul: return checked_mul(a, b);
    case Op::kDiv:
      if (b == 0) fail(Fault::kInput, "a size is divided by zero");
      if (b == -1) return checked_sub<int64_t>(0, a);
      return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    case Op::kMin: return std::min(a, b);
    case Op::kMax: return std::max(a, b);
    case Op::kEqual: return a == b ? 1 : 0;
    case Op::kLess: return a < b ? 1 : 0;
    case Op::kInput:
    case Op::kConstant: break;
  }
  fail(Fault::kInternal, "a tape entry has no operands");
}

uint32_t DimTape::append(Op op, uint32_t left, uint32_t right, int64_t number) {
  const auto next = static_cast<uint32_t>(entries_.size());
  const auto [found, is_new] = known_.try_emplace({op, left, right, number}, next);
  if (is_new) entries_.push_back({op, left, right, number, next});
  return found->second;
}

uint32_t DimTape::entry_of(const Dim& dim) {
  return dim.tape_ != nullptr ? dim.entry_ : append(Op::kConstant, 0, 0, dim.number_);
}

Dim DimTape::dim_at(uint32_t entry) {
  while (entries_[entry].same_as != entry) entry = entries_[entry].same_as;
  const Entry& found = entries_[entry];
  return found.op == Op::kConstant ? Dim(found.number) : Dim(found.number, this, entry);
}

Dim DimTape::simplest(const Dim& dim) {
  return dim.tape_ != nullptr ? dim.tape_->dim_at(dim.entry_) : dim;
}

Dim DimTape::input(int64_t example) {
  return dim_at(append(Op::kInput, input_count_++, 0, example));
}

Dim DimTape::apply(Op op, const Dim& a, const Dim& b) {
  const int64_t number = compute(op, a.number_, b.number_);
  const Dim left = simplest(a);
  const Dim right = simplest(b);
  DimTape* tape = left.tape_ != nullptr ? left.tape_ : right.tape_;
  if (tape == nullptr) return number;

  uint32_t first = tape->entry_of(left);
  uint32_t second = tape->entry_of(right);
  const bool commutes = op != Op::kSub && op != Op::kDiv && op != Op::kLess;
  if (commutes && second < first) std::swap(first, second);
  const uint32_t entry = tape->append(op, first, second, number);
  if (op == Op::kEqual && number != 0 && first != second) {
    if (tape->entries_[second].op == Op::kConstant) std::swap(first, second);
    tape->entries_[second].same_as = first;
  }
  return tape->dim_at(entry);
}

void DimTape::collect_factors(const Dim& dim, Factors& factors) {
  std::vector<Dim> pending{simplest(dim)};
  for (size_t opened = 0; !pending.empty();) {
    const Dim next = pending.back();
    pending.pop_back();
    if (next.tape_ == nullptr) {
      factors.coefficient = checked_mul(factors.coefficient, next.number_);
    } else if (entries_[next.entry_].op == Op::kMul && ++opened <= kMostFactors) {
      pending.push_back(dim_at(entries_[next.entry_].left));
      pending.push_back(dim_at(entries_[next.entry_].right));
    } else {
      factors.entries.push_back(next.entry_);
    }
  }
}

// Makes (batch * tokens * 384) / (batch * tokens * 32), as in a Reshape to -1, the constant 12.
std::optional<Dim> DimTape::cancel(const Dim& numerator, const Dim& denominator) {
  if (denominator <= 0) return std::nullopt;
  Factors above;
  Factors below;
  collect_factors(numerator, above);
  collect_factors(denominator, below);
  if (below.coefficient <= 0 || above.coefficient % below.coefficient != 0) return std::nullopt;
  for (const uint32_t entry : below.entries) {
    const auto twin = std::find(above.entries.begin(), above.entries.end(), entry);
    if (twin == above.entries.end()) return std::nullopt;
    above.entries.erase(twin);
  }
  Dim quotient = above.coefficient / below.coefficient;
  for (const uint32_t entry : above.entries) quotient = quotient * dim_at(entry);
  return quotient;
}

std::optional<DimValues> DimTape::replay(std::span<const int64_t> inputs) const {
  DimValues values;
  std::vector<int64_t>& numbers = values.numbers_;
  numbers.reserve(entries_.size());
  // Entries are in the order of compilation, so a guard comes before the arithmetic it protects.
  try {
    for (const Entry& entry : entries_) {
      const int64_t number = entry.op == Op::kInput ? inputs[entry.left]
                             : entry.op == Op::kConstant
                                 ? entry.number
                                 : compute(entry.op, numbers[entry.left], numbers[entry.right]);
      const bool is_guard = entry.op == Op::kEqual || entry.op == Op::kLess;
      if (is_guard && number != entry.number) return std::nullopt;
      numbers.push_back(number);
    }
  } catch (const Error&) {
    return std::nullopt;  // Compiling for these sizes finds out whether they are at fault.
  }
  return values;
}

int64_t DimTape::resolve(const Dim& dim, std::span<const int64_t> numbers) {
  return dim.tape_ == nullptr || numbers.empty() ? dim.number_ : numbers[dim.entry_];
}

int64_t DimValues::operator()(const Dim& dim) const { return DimTape::resolve(dim, numbers_); }

Shape DimValues::operator()(std::span<const Dim> dims) const {
  Shape shape(dims.size());
  for (size_t i = 0; i < dims.size(); ++i) shape[i] = (*this)(dims[i]);
  return shape;
}

int64_t Dim::pin() const {
  DimTape::apply(DimTape::Op::kEqual, *this, number_);
  return number_;
}

bool Dim::is_constant() const { return DimTape::simplest(*this).tape_ == nullptr; }

bool Dim::is_always(const Dim& other) const {
  const Dim a = DimTape::simplest(*this);
  const Dim b = DimTape::simplest(other);
  return a.number_ == b.number_ && a.tape_ == b.tape_ && a.entry_ == b.entry_;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_always(0)) return b;
  return b.is_always(0) ? a : DimTape::apply(DimTape::Op::kAdd, a, b);
}

Dim operator-(const Dim& a, const Dim& b) {
  if (a.is_always(b)) return 0;
  return b.is_always(0) ? a : DimTape::apply(DimTape::Op::kSub, a, b);
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_always(0) || b.is_always(0)) return 0;
  if (a.is_always(1)) return b;
  return b.is_always(1) ? a : DimTape::apply(DimTape::Op::kMul, a, b);
}

Dim floor_div(const Dim& a, const Dim& b) {
  if (b.is_always(1)) return a;
  if (a.tape_ != nullptr) {
    if (const std::optional<Dim> quotient = a.tape_->cancel(a, b)) return *quotient;
  }
  return DimTape::apply(DimTape::Op::kDiv, a, b);
}

Dim min(const Dim& a, const Dim& b) {
  return a.is_always(b) ? a : DimTape::apply(DimTape::Op::kMin, a, b);
}

Dim max(const Dim& a, const Dim& b) {
  return a.is_always(b) ? a : DimTape::apply(DimTape::Op::kMax, a, b);
}

bool operator==(const Dim& a, const Dim& b) {
  return a.is_always(b) || DimTape::apply(DimTape::Op::kEqual, a, b).number_ != 0;
}

bool operator<(const Dim& a, const Dim& b) {
  return !a.is_always(b) && DimTape::apply(DimTape::Op::kLess, a, b).number_ != 0;
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim& dim : dims) result = result * dim;
  return result;
}

Dims dense_strides(std::span<const Dim> shape) {
  Dims strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Shape pin(std::span<const Dim> dims) {
  Shape shape;
  for (const Dim& dim : dims) shape.push_back(dim.pin());
  return shape;
}

std::string to_string(std::span<const Dim> dims) { return to_string(DimValues()(dims)); }

}  // namespace sprat
