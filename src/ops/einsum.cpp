// Einsum as transposes, sums and matrix products, taking the operands from left to right.
#include <algorithm>
#include <map>

#include "core/limits.h"
#include "ops/formula.h"
#include "ops/numbers.h"

namespace sprat::ops {
namespace {

// One character for each axis. Those that an ellipsis stands for are numbered so that they end
// just before 'A', and so come first when sorted.
using Labels = std::string;

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

Labels kept(Labels labels, const Labels& others, bool if_among_others) {
  std::erase_if(labels, [&](char label) { return has(others, label) != if_among_others; });
  return labels;
}

Labels among(const Labels& labels, const Labels& others) { return kept(labels, others, true); }
Labels without(const Labels& labels, const Labels& others) { return kept(labels, others, false); }

Labels unnamed_labels(size_t count) {
  Labels labels;
  for (; count > 0; --count) labels.push_back(static_cast<char>('A' - count));
  return labels;
}

// The labels of a part of the equation, whose ellipsis, if it has one, stands for `unnamed` axes.
Labels parse(std::string part, size_t unnamed) {
  const size_t dots = part.find("...");
  if (dots != std::string::npos) part.erase(dots, 3);
  for (const char letter : part) {
    if ((letter < 'a' || letter > 'z') && (letter < 'A' || letter > 'Z')) {
      fail(Fault::kModel, "the equation may have only letters and one ellipsis for each tensor");
    }
  }
  return dots != std::string::npos ? part.insert(dots, unnamed_labels(unnamed)) : part;
}

struct Term {
  Value* value;
  Labels labels;

  Dims sizes(const Labels& some) const { return permuted(value->shape, axes(some)); }

  Ints axes(const Labels& some) const {
    Ints result;
    for (const char label : some) result.push_back(static_cast<int64_t>(labels.find(label)));
    return result;
  }
};

// With a label only once: the diagonal of two axes is every (n + 1)th element of their square.
Term diagonal(const Formula& f, Term term) {
  for (size_t first = 0; first < term.labels.size(); ++first) {
    const char label = term.labels[first];
    const size_t second = term.labels.rfind(label);
    if (second == first) continue;
    const Dim size = term.value->shape[first];
    if (size != term.value->shape[second]) {
      fail(Fault::kInput, "shape {} has two sizes for '{}'", to_string(term.value->shape), label);
    }
    Ints axes = axes_between(0, term.labels.size());
    std::erase(axes, second);
    std::erase(axes, first);
    Dims shape = permuted(term.value->shape, axes);
    shape.push_back(size * size);
    axes.insert(axes.end(), {static_cast<int64_t>(first), static_cast<int64_t>(second)});
    Value* squares = f.reshape(f.transpose(term.value, axes), shape);
    return diagonal(f, {f.slice(squares, -1, 0, shape.back(), size.pin() + 1),
                        term.labels.erase(second, 1).erase(first, 1) + label});
  }
  return term;
}

// Drops each axis of size 1 whose label has another size elsewhere, which broadcasts it.
void drop_broadcast_axes(const Formula& f, std::vector<Term>& terms) {
  std::map<char, Dim> sizes;
  for (const Term& term : terms) {
    for (size_t axis = 0; axis < term.labels.size(); ++axis) {
      Dim& size = sizes.try_emplace(term.labels[axis], 1).first->second;
      size = broadcast({&size, 1}, {&term.value->shape[axis], 1}).front();
    }
  }
  for (Term& term : terms) {
    Labels labels = term.labels;
    std::erase_if(labels, [&](char label) { return term.sizes({label})[0] != sizes[label]; });
    if (labels != term.labels) term = {f.reshape(term.value, term.sizes(labels)), labels};
  }
}

Term summed_down_to(const Formula& f, const Term& term, const Labels& needed) {
  const Labels labels = among(term.labels, needed);
  if (labels == term.labels) return term;
  Value* sums = f.reduce("ReduceSum", term.value, term.axes(without(term.labels, needed)));
  return {f.reshape(sums, term.sizes(labels)), labels};
}

// The term as [batch..., rows, columns].
Value* matrices(const Formula& f, const Term& term, const Labels& batch, const Labels& rows,
                const Labels& columns) {
  Dims shape = term.sizes(batch);
  shape.insert(shape.end(), {product(term.sizes(rows)), product(term.sizes(columns))});
  return f.reshape(f.transpose(term.value, term.axes(batch + rows + columns)), shape);
}

Term contract(const Formula& f, Term a, Term b, const Labels& needed) {
  a = summed_down_to(f, a, needed + b.labels);
  b = summed_down_to(f, b, needed + a.labels);
  const Labels batch = among(among(a.labels, b.labels), needed);
  const Labels inner = without(among(b.labels, a.labels), needed);
  const Labels rows = without(a.labels, b.labels);
  const Labels columns = without(b.labels, a.labels);
  Value* left = matrices(f, a, batch, rows, inner);
  // Weights are used as they lie, so that they are packed only once.
  const bool is_transposed = !inner.empty() && !columns.empty() && b.labels == columns + inner &&
                             FloatTypes::contains(left->dtype);
  Value* result =
      is_transposed
          ? f("Gemm", {left, matrices(f, b, {}, columns, inner)}, {{"transB", int64_t{1}}})
          : f(inner.empty() ? "Mul" : "MatMul", {left, matrices(f, b, batch, inner, columns)});
  Dims shape = a.sizes(batch + rows);
  for (const Dim& size : b.sizes(columns)) shape.push_back(size);
  return {f.reshape(result, shape), batch + rows + columns};
}

// `parts` is the equation's left side.
std::vector<Term> read_terms(const Formula& f, std::string_view parts) {
  const Values& inputs = f.node().inputs;
  if (std::count(parts.begin(), parts.end(), ',') + 1 != std::ssize(inputs)) {
    fail(Fault::kModel, "the equation does not have a term for each of {} inputs", inputs.size());
  }
  std::vector<Term> terms;
  for (Value* x : inputs) {
    expect_type<NumberTypes>(*x);
    expect_same_type(*inputs[0], x);
    const std::string part(parts.substr(0, parts.find(',')));
    parts.remove_prefix(std::min(part.size() + 1, parts.size()));
    const Labels labels = parse(part, x->rank() - std::min(x->rank(), parse(part, 0).size()));
    if (labels.size() != x->rank()) {
      fail(Fault::kInput, "\"{}\" does not fit shape {}", part, to_string(x->shape));
    }
    terms.push_back({WideTypes::contains(x->dtype) ? x : f.cast(x, DType::kInt32), labels});
  }
  return terms;
}

// Without an arrow, the result has the unnamed axes and then each letter that occurs once.
Labels result_labels(const std::string& equation, size_t arrow, const std::vector<Term>& terms) {
  // No label more than twice, so that searches stay short however many terms there are.
  Labels all;
  for (const Term& term : terms) {
    for (const char label : term.labels) {
      if (std::count(all.begin(), all.end(), label) < 2) all += label;
    }
  }
  const Labels unnamed = among(unnamed_labels(limits::kRank), all);
  if (arrow == std::string::npos) {
    Labels once = without(all, unnamed);
    std::erase_if(once, [&](char label) { return all.find(label) != all.rfind(label); });
    std::sort(once.begin(), once.end());
    return unnamed + once;
  }
  Labels labels = parse(equation.substr(arrow + 2), unnamed.size());
  for (const char label : labels) {
    if (!has(all, label) || labels.find(label) != labels.rfind(label)) {
      fail(Fault::kModel, "the result's '{}' must be in an input, and in the result once", label);
    }
  }
  return labels;
}

Value* einsum(const Formula& f) {
  std::string equation = f.attributes().get<std::string>("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::vector<Term> terms = read_terms(f, equation.substr(0, arrow));
  const Labels result = result_labels(equation, arrow, terms);
  for (Term& term : terms) term = diagonal(f, term);
  drop_broadcast_axes(f, terms);
  std::vector<Labels> needed_after(terms.size(), result);
  for (size_t i = terms.size() - 1; i > 0; --i) {
    needed_after[i - 1] = needed_after[i] + without(terms[i].labels, needed_after[i]);
  }
  Term whole = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) whole = contract(f, whole, terms[i], needed_after[i]);
  whole = summed_down_to(f, whole, result);
  return f.cast(f.transpose(whole.value, whole.axes(result)), f.input(0)->dtype);
}

constexpr std::array kOperators{
    Operator{.name = "Einsum",
             .inputs = {1, Arity::kAny},
             .attributes = "equation",
             .expand = defined_by<einsum>},
};

}  // namespace

std::span<const Operator> einsum_operators() { return kOperators; }

}  // namespace sprat::ops
