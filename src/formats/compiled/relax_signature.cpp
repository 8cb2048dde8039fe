#include "formats/compiled/relax_signature.h"

#include "core/limits.h"
#include "foreign/entry_point.h"

namespace sprat::compiled {
namespace {

using Axes = std::vector<AxisSpec>;
using Words = std::span<const int64_t>;

// What is known of a register. A shape has only `axes`.
struct Known {
  enum Form { kAnything, kTensor, kTuple, kOther };

  Form form = kAnything;
  DType dtype = DType::kUndefined;
  std::optional<Axes> axes = {};
  std::shared_ptr<const std::vector<Known>> tuple = nullptr;  // Shared, so that a copy is cheap.
  size_t weight = 1;  // Its items, at any depth, and itself.
  int depth = 0;

  std::span<const Known> items() const { return tuple ? *tuple : std::span<const Known>(); }
  size_t rank() const { return axes ? axes->size() : 0; }
};

// Nothing is known of one that is too large: tuples of tuples can double with each instruction.
Known tuple_of(std::vector<Known> items) {
  constexpr size_t kHeaviest = 4096;
  Known known{Known::kTuple};
  for (const Known& item : items) {
    known.weight += item.weight;
    known.depth = std::max(known.depth, item.depth + 1);
  }
  if (known.weight > kHeaviest || known.depth > limits::kNesting) return {};
  known.tuple = std::make_shared<const std::vector<Known>>(std::move(items));
  return known;
}

[[noreturn]] void damaged() { fail(Fault::kModel, "its bytecode is damaged"); }

template <class Items>
const auto& at(const Items& items, int64_t index) {
  if (index < 0 || index >= std::ssize(items)) damaged();
  return items[index];
}

// An argument has its kind in the top byte, and a signed number in the rest.
enum ArgumentKind { kRegister, kImmediate, kConstant };
int kind_of(int64_t argument) { return static_cast<int>(static_cast<uint64_t>(argument) >> 56); }
int64_t number_of(int64_t argument) { return argument << 8 >> 8; }

// Goes through a function's instructions once, in order.
class Follower {
 public:
  struct Results {
    std::map<int64_t, Known> by_function;  // Of those that have been followed.
    size_t spent = 0;
  };

  Follower(const RelaxExecutable& executable, Results& results, int depth)
      : executable_(executable), results_(results), depth_(depth) {}

  Known follow(const RelaxExecutable::Function& function) {
    enum Opcode { kCall = 1, kReturn };
    std::optional<Known> result;
    for (now_ = function.begin; function.is_bytecode && now_ < function.end; ++now_) {
      spend(1);
      const int64_t offset = at(executable_.offsets, now_);
      const int64_t opcode = at(executable_.words, offset);
      const Words words = Words(executable_.words).subspan(offset);
      if (opcode == kCall) {
        const int64_t count = at(words, 3);
        if (count < 0 || count > std::ssize(words) - 4) damaged();
        call(words[1], words[2], words.subspan(4, count));
      } else if (opcode == kReturn) {
        const Known returned = value_of(at(words, 1));
        result = result ? common(*result, returned) : returned;
      } else {
        last_branch_ = now_;
      }
    }
    return result.value_or(Known());
  }

  Known value_of(int64_t argument) const {
    Known known = look_up(argument);
    spend(known.rank());
    return known;
  }

 private:
  struct Register {
    Known known;
    int64_t written = -1;
  };

  Known look_up(int64_t argument) const {
    if (kind_of(argument) == kRegister) {
      const auto found = registers_.find(argument);
      return found != registers_.end() ? found->second.known : Known();
    }
    if (kind_of(argument) != kConstant) return {Known::kOther};
    const RelaxExecutable::Constant& constant = at(executable_.constants, number_of(argument));
    const auto fixed = [](const Shape& shape) {
      return shape.size() > limits::kRank ? std::nullopt : foreign::fixed_spec({}, {}, shape).axes;
    };
    if (const auto* tensor = std::get_if<SavedTensor>(&constant)) {
      return {Known::kTensor, tensor->dtype, fixed(tensor->shape)};
    }
    if (const auto* shape = std::get_if<Shape>(&constant))
      return {Known::kOther, {}, fixed(*shape)};
    if (const auto* dtype = std::get_if<DType>(&constant)) return {Known::kOther, *dtype};
    return {Known::kOther};
  }

  // Functions may share instructions. Each of those is a step, and so is each item and axis made.
  void spend(size_t steps) const {
    constexpr size_t kMostSteps = size_t{1} << 22;
    if ((results_.spent += steps) <= kMostSteps) return;
    fail(Fault::kLimit, "its bytecode takes more than {} steps to follow", kMostSteps);
  }

  // What holds whichever branch was taken.
  Known common(const Known& a, const Known& b) const {
    spend(1 + a.rank());
    if (a.form != b.form || a.items().size() != b.items().size()) return {};
    if (a.form == Known::kTuple) {
      std::vector<Known> items;
      items.reserve(a.items().size());
      for (const Known& item : a.items()) items.push_back(common(item, b.items()[items.size()]));
      return tuple_of(std::move(items));
    }
    Known both{a.form, a.dtype == b.dtype ? a.dtype : DType::kUndefined};
    if (a.axes && b.axes && a.rank() == b.rank()) both.axes = a.axes;
    for (size_t i = 0; i < both.rank(); ++i) {
      if ((*a.axes)[i].size != (*b.axes)[i].size) (*both.axes)[i] = {};
    }
    return both;
  }

  // A rank, and then a code and a number for each axis. The code 0 says that the number is the
  // size.
  std::optional<Axes> axes_in(Words arguments, int64_t first) const {
    const int64_t rank = number_of(at(arguments, first));
    if (rank < 0 || rank > int64_t{limits::kRank}) return std::nullopt;
    spend(rank);
    Axes axes(rank);
    for (int64_t i = 0; i < rank; ++i) {
      const int64_t size = number_of(at(arguments, first + 2 + 2 * i));
      if (number_of(arguments[first + 1 + 2 * i]) == 0 && size >= 0) axes[i].size = size;
    }
    return axes;
  }

  void call(int64_t target, int64_t function, Words arguments) {
    constexpr std::string_view kPrefix = "vm.builtin.";
    std::string_view name = at(executable_.functions, function).name;
    name = name.starts_with(kPrefix) ? name.substr(kPrefix.size()) : "";
    if (name == "null_value") return;  // It frees a register that is not read again.
    if (name.starts_with("check_") || name == "match_shape") return learn(name, arguments);
    const Known made = name.empty() ? result_of(function) : result_of(name, arguments);
    spend(made.rank());
    // A register is written twice only to join two branches.
    const auto [entry, is_new] = registers_.try_emplace(target);
    entry->second = {is_new ? made : common(entry->second.known, made), now_};
  }

  // A check within a branch says nothing of a value from before it.
  void learn(std::string_view check, Words arguments) {
    if (kind_of(at(arguments, 0)) != kRegister) return;
    Register& checked = registers_[arguments[0]];
    if (checked.written < last_branch_) return;
    Known& known = checked.known;
    if (check == "match_shape") {
      if (!known.axes) known.axes = axes_in(arguments, 2);
      const Axes matched = axes_in(arguments, 2).value_or(Axes());
      for (size_t i = 0; known.axes && i < std::min(matched.size(), known.axes->size()); ++i) {
        if (matched[i].size) (*known.axes)[i] = matched[i];
      }
    } else if (check == "check_tensor_info") {
      known.form = Known::kTensor;
      const DType dtype = value_of(at(arguments, 2)).dtype;
      if (dtype != DType::kUndefined) known.dtype = dtype;
      const int64_t rank = number_of(arguments[1]);
      if (!known.axes && rank >= 0 && rank <= int64_t{limits::kRank}) known.axes.emplace(rank);
      spend(known.rank());
    } else if (known.form == Known::kAnything &&
               (check != "check_tuple_info" || checked.written < 0)) {
      known.form = Known::kOther;
    }
  }

  Known result_of(std::string_view builtin, Words arguments) const {
    const auto argument = [&](int64_t index) { return value_of(at(arguments, index)); };
    if (builtin == "alloc_tensor") return {Known::kTensor, argument(3).dtype, argument(2).axes};
    if (builtin == "reshape") return {Known::kTensor, argument(0).dtype, argument(1).axes};
    if (builtin == "make_shape") return {Known::kOther, {}, axes_in(arguments, 1)};
    if (builtin == "copy" || builtin == "to_device" || builtin == "ensure_zero_offset") {
      return argument(0);
    }
    if (builtin == "tuple_getitem") {
      const Known tuple = argument(0);
      return tuple.form == Known::kTuple ? at(tuple.items(), number_of(at(arguments, 1))) : Known();
    }
    if (builtin != "make_tuple") return {};
    spend(arguments.size());
    std::vector<Known> items;
    items.reserve(arguments.size());
    for (const int64_t item : arguments) items.push_back(value_of(item));
    return tuple_of(std::move(items));
  }

  // A function that calls itself finds nothing known of its own result.
  Known result_of(int64_t function) {
    if (depth_ < limits::kNesting && results_.by_function.try_emplace(function).second) {
      results_.by_function[function] =
          Follower(executable_, results_, depth_ + 1).follow(executable_.functions[function]);
    }
    return results_.by_function[function];
  }

  const RelaxExecutable& executable_;
  Results& results_;
  int depth_;
  std::map<int64_t, Register> registers_;
  int64_t now_ = 0;
  int64_t last_branch_ = -1;
};

void add_outputs(const Known& result, RelaxSignature& found) {
  for (const Known& item : result.items()) add_outputs(item, found);
  if (result.form == Known::kTuple) return;
  std::vector<Spec>& outputs = found.signature.outputs;
  if (result.form == Known::kAnything) found.output_count_is_known = false;
  if (result.form == Known::kOther) {
    found.unsupported.push_back(fmt::format("output {}, which is not a tensor", outputs.size()));
  }
  outputs.push_back({.dtype = result.dtype, .axes = result.axes});
}

}  // namespace

RelaxSignature signature_of(const RelaxExecutable& executable) {
  const auto main = std::find_if(executable.functions.begin(), executable.functions.end(),
                                 [](const auto& function) { return function.name == "main"; });
  if (main == executable.functions.end()) {
    return {.unsupported = {"a Relax library with no function \"main\""}};
  }
  Follower::Results results;
  Follower follower(executable, results, 0);
  RelaxSignature found{.output_count_is_known = true};
  add_outputs(follower.follow(*main), found);
  if (found.signature.outputs.empty()) found.unsupported.emplace_back("a model with no outputs");
  // The first registers hold the parameters.
  for (const std::string_view name : main->parameters) {
    const Known input = follower.value_of(std::ssize(found.signature.inputs));
    if (input.form == Known::kOther) {
      found.unsupported.push_back(fmt::format("input \"{}\", which is not a tensor", name));
    }
    found.signature.inputs.push_back(
        {.name = std::string(name), .dtype = input.dtype, .axes = input.axes});
  }
  return found;
}

}  // namespace sprat::compiled
