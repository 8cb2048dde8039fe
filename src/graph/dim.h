// Sizes that remember how they follow from the input sizes.
//
// A program is compiled for one concrete set of input sizes. Arithmetic on its Dims is written to
// a tape, and so is the outcome of every comparison, as a guard. The program then serves any other
// input sizes for which a replay of the tape passes the guards.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "core/shape.h"

namespace sprat {

class DimTape;

class Dim {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): a number is a Dim that never changes.
  Dim(int64_t constant = 0) : number_(constant) {}

  // The number. This guards that it stays the same, so each other size compiles a new program.
  int64_t pin() const;

  // These record no guard, and so never cost a program.
  bool is_constant() const;
  bool is_always(const Dim& other) const;

  // The number for the sizes being compiled, with no guard. Only for messages, and for choices
  // between forms that are right at every size.
  int64_t example() const { return number_; }

  // Overflow is a limit error, and division by zero an input error. Division rounds down.
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim floor_div(const Dim& a, const Dim& b);
  friend Dim min(const Dim& a, const Dim& b);
  friend Dim max(const Dim& a, const Dim& b);

  // Each guards its own outcome.
  friend bool operator==(const Dim& a, const Dim& b);
  friend bool operator<(const Dim& a, const Dim& b);

 private:
  friend class DimTape;

  Dim(int64_t number, DimTape* tape, uint32_t entry)
      : number_(number), tape_(tape), entry_(entry) {}

  int64_t number_;
  DimTape* tape_ = nullptr;
  uint32_t entry_ = 0;
};

Dim floor_div(const Dim& a, const Dim& b);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);
inline bool operator>(const Dim& a, const Dim& b) { return b < a; }
inline bool operator<=(const Dim& a, const Dim& b) { return !(b < a); }
inline bool operator>=(const Dim& a, const Dim& b) { return !(a < b); }
inline Dim ceil_div(const Dim& a, const Dim& b) { return 0 - floor_div(0 - a, b); }

using Dims = std::vector<Dim>;

Dim product(std::span<const Dim> dims);
Dims dense_strides(std::span<const Dim> shape);
inline Dims to_dims(std::span<const int64_t> shape) { return {shape.begin(), shape.end()}; }
Shape pin(std::span<const Dim> dims);

// For messages; records no guard.
std::string to_string(std::span<const Dim> dims);

// The numbers that a tape's Dims have for one set of input sizes. The default resolves constants.
class DimValues {
 public:
  int64_t operator()(const Dim& dim) const;
  Shape operator()(std::span<const Dim> dims) const;

 private:
  friend class DimTape;

  std::vector<int64_t> numbers_;
};

class DimTape {
 public:
  DimTape() = default;
  DimTape(const DimTape&) = delete;
  DimTape& operator=(const DimTape&) = delete;

  // A new input size, which is `example` for now.
  Dim input(int64_t example);

  // Takes one size for each call of input(). Empty if a guard fails. Thread-safe.
  std::optional<DimValues> replay(std::span<const int64_t> inputs) const;

 private:
  friend class Dim;
  friend class DimValues;
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim floor_div(const Dim& a, const Dim& b);
  friend Dim min(const Dim& a, const Dim& b);
  friend Dim max(const Dim& a, const Dim& b);
  friend bool operator==(const Dim& a, const Dim& b);
  friend bool operator<(const Dim& a, const Dim& b);

  enum class Op : uint8_t { kInput, kConstant, kAdd, kSub, kMul, kDiv, kMin, kMax, kEqual, kLess };

  struct Entry {
    Op op;
    uint32_t left;
    uint32_t right;
    int64_t number;
    // An earlier entry or a constant that guards have shown to be equal; else this entry itself.
    uint32_t same_as;
  };

  struct Factors {
    int64_t coefficient = 1;
    std::vector<uint32_t> entries;
  };

  static int64_t compute(Op op, int64_t a, int64_t b);
  static Dim apply(Op op, const Dim& a, const Dim& b);
  static Dim simplest(const Dim& dim);
  static int64_t resolve(const Dim& dim, std::span<const int64_t> numbers);

  uint32_t append(Op op, uint32_t left, uint32_t right, int64_t number);
  uint32_t entry_of(const Dim& dim);
  Dim dim_at(uint32_t entry);
  void collect_factors(const Dim& dim, Factors& factors);
  std::optional<Dim> cancel(const Dim& numerator, const Dim& denominator);

  std::vector<Entry> entries_;
  std::map<std::tuple<Op, uint32_t, uint32_t, int64_t>, uint32_t> known_;
  uint32_t input_count_ = 0;
};

}  // namespace sprat
