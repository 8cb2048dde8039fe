#include "session.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace sprat::dlr {
namespace {

constexpr std::array kSides{"input", "output"};

// DLR's users limit its threads with these.
int threads_from_environment() {
  for (const char* name : {"TVM_NUM_THREADS", "OMP_NUM_THREADS"}) {
    if (const char* text = std::getenv(name)) return std::atoi(text);
  }
  return 0;
}

void check_index(int index, size_t count, const char* what) {
  if (index >= 0 && static_cast<size_t>(index) < count) return;
  fail("the {0} index {1} is out of range: the model has {2} {0}s", what, index, count);
}

}  // namespace

Session::Session(std::vector<Stage> stages, bool is_pipeline, Memory memory)
    : stages_(std::move(stages)), is_pipeline_(is_pipeline), memory_(memory) {
  for (size_t i = 1; i < stages_.size(); ++i) check_joint(stages_[i - 1], stages_[i], i);
  for (const Port& port : first().inputs())
    slots_[kInput].push_back({&port, first().is_dlrs_own()});
  for (const Port& port : last().outputs())
    slots_[kOutput].push_back({&port, last().is_dlrs_own()});
  for (const Side side : {kInput, kOutput}) arrays_[side].resize(count(side));
  set_threads(threads_from_environment());
}

Session::Slot& Session::slot(Side side, int index) {
  check_index(index, count(side), kSides[side]);
  return slots_[side][index];
}

const char* Session::name(Side side, int index) {
  const Slot& named = slot(side, index);
  if (side == kOutput && !has_metadata()) fail("the model has no .meta file to name its outputs");
  return named.port->name;
}

const char* Session::weight_name(int index) const {
  check_index(index, weight_count(), "weight");
  return first().weights()[index].first;
}

int Session::output_index(std::string_view name) {
  for (int i = 0; i < std::ssize(slots_[kOutput]); ++i) {
    if (this->name(kOutput, i) == name) return i;
  }
  fail("the model has no output \"{}\"", name);
}

const Array* Session::weight(std::string_view name) const {
  for (const auto& [known, array] : first().weights()) {
    if (known == name) return &array;
  }
  return nullptr;
}

int Session::input_index(std::string_view name) const {
  if (first().is_forest()) return 0;  // DLR took any name for it.
  for (int i = 0; i < std::ssize(slots_[kInput]); ++i) {
    if (slots_[kInput][i].port->name == name) return i;
  }
  fail("the model has no input \"{}\"", name);
}

sprat_dtype Session::type_of(Side side, int index) {
  const Port& port = *slot(side, index).port;
  if (arrays_[side][index].is_set()) return arrays_[side][index].dtype;
  if (port.dtype == SPRAT_UNDEFINED) fail("only a run shows the type of \"{}\"", port.name);
  return port.dtype;
}

const char* Session::tell_type(Side side, int index) {
  const sprat_dtype dtype = type_of(side, index);
  slot(side, index).type_is_known = true;
  return sprat_dtype_name(dtype);
}

// The oldest clients take every tensor for float32.
void Session::expect_known_type(Side side, int index) {
  const sprat_dtype dtype = type_of(side, index);
  const Slot& typed = slot(side, index);
  if (dtype == SPRAT_FLOAT32 || typed.type_is_known) return;
  fail("{} \"{}\" is {}, not float32; call {} first, to show that the buffer holds that type",
       kSides[side], typed.port->name, sprat_dtype_name(dtype),
       side == kInput ? "GetDLRInputType" : "GetDLROutputType");
}

std::optional<Shape> Session::shape_of(Side side, int index) {
  const Port& port = *slot(side, index).port;
  if (first().is_forest() && (side == kInput || !is_pipeline_) && arrays_[kInput][0].is_set()) {
    return Shape{arrays_[kInput][0].shape[0], (*port.shape)[1]};
  }
  return arrays_[side][index].is_set() ? arrays_[side][index].shape : port.shape;
}

std::pair<int64_t, int> Session::tell_size_and_rank(Side side, int index) {
  const std::optional<Shape> shape = shape_of(side, index);
  Slot& told = slot(side, index);
  told.told_size = shape ? count_of(*shape) : -1;
  told.told_rank = shape ? shape->size() : 0;
  told.told_shape.reset();
  return {*told.told_size, static_cast<int>(*told.told_rank)};
}

Shape Session::tell_shape(Side side, int index) {
  Shape shape = shape_of(side, index).value_or(Shape());
  Slot& told = slot(side, index);
  if (told.told_rank.value_or(shape.size()) != shape.size()) {
    fail("{} \"{}\" now has {} axes, not {}; ask for its size and dim again", kSides[side],
         told.port->name, shape.size(), *told.told_rank);
  }
  tell_size_and_rank(side, index);
  if (told.told_size != -1) told.told_shape = shape;
  return shape;
}

sprat_dtype Session::known_type(std::string_view name) {
  if (const Array* held = weight(name)) return held->dtype;
  const int index = input_index(name);
  expect_known_type(kInput, index);
  return type_of(kInput, index);
}

std::pair<const char*, int64_t> Session::tell_type_and_size(std::string_view name) {
  if (const Array* held = weight(name))
    return {sprat_dtype_name(held->dtype), count_of(held->shape)};
  const int index = input_index(name);
  const Array& given = arrays_[kInput][index];
  return {tell_type(kInput, index), given.is_set() ? count_of(given.shape) : -1};
}

void Session::set_input(std::string_view name, Array given, bool borrows) {
  if (const Array* held = weight(name)) {
    if (borrows) fail("\"{}\" is a weight, which can be set only by a copy", name);
    if (given.dtype != held->dtype || given.bytes() != held->bytes()) {
      fail("weight \"{}\" is {} {}, but was given {} {}", name, sprat_dtype_name(held->dtype),
           to_string(held->shape), sprat_dtype_name(given.dtype), to_string(given.shape));
    }
    return given.copy_to(held->data);
  }
  const int index = input_index(name);
  first().fit(index, given);
  if (borrows) {
    arrays_[kInput][index] = std::move(given);
  } else {
    memory_.keep(given, arrays_[kInput][index]);
  }
}

const Array& Session::input(std::string_view name) {
  if (const Array* held = weight(name)) return *held;
  known_type(name);
  const Array& given = arrays_[kInput][input_index(name)];
  if (!given.is_set()) fail("input \"{}\" has not been set", name);
  return given;
}

void Session::run() {
  // No result of an earlier run may pass for that of one which fails.
  std::fill(arrays_[kOutput].begin(), arrays_[kOutput].end(), Array());
  for (size_t i = 0; i < count(kInput); ++i) {
    if (!arrays_[kInput][i].is_set())
      fail("input \"{}\" has not been set", slots_[kInput][i].port->name);
  }
  std::vector<Array> results = first().run(arrays_[kInput], threads_);
  for (const Stage& stage : std::span(stages_).subspan(1)) {
    for (size_t i = 0; i < results.size(); ++i) stage.fit(i, results[i]);
    results = stage.run(results, threads_);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (Array& lent = slots_[kOutput][i].lent; lent.is_set()) memory_.keep(results[i], lent);
  }
  arrays_[kOutput] = std::move(results);
}

const Array& Session::output(int index) {
  const Port& port = *slot(kOutput, index).port;
  const Array& result = arrays_[kOutput][index];
  if (!result.is_set() || result.shape != shape_of(kOutput, index)) {
    fail("output \"{}\" has not been computed; call RunDLRModel first", port.name);
  }
  return result;
}

const Array& Session::expected_output(int index) {
  const Array& result = output(index);
  expect_known_type(kOutput, index);
  const Slot& told = slot(kOutput, index);
  const int64_t size = count_of(result.shape);
  // A forest's client knows how many rows it has given.
  if (told.told_size.value_or(size) != size && !(is_forest() && told.told_size == -1)) {
    fail(
        "output \"{}\" now has {} elements, but its size was last given as {}; call "
        "GetDLROutputSizeDim after each run",
        told.port->name, size, *told.told_size);
  }
  if (told.told_shape && told.told_shape != result.shape) {
    fail("output \"{}\" now has the shape {}, but was last given as {}; ask for it after each run",
         told.port->name, to_string(result.shape), to_string(*told.told_shape));
  }
  return result;
}

const Array& Session::lent_output(int index, bool is_typed) {
  Slot& lender = slot(kOutput, index);
  if (!is_typed) expect_known_type(kOutput, index);
  const std::optional<Shape> shape = shape_of(kOutput, index);
  if (arrays_[kOutput][index].is_set() || !shape || count_of(*shape) < 0) {
    const Array& result = is_typed ? output(index) : expected_output(index);
    if (!lender.lent.is_set()) memory_.keep(result, lender.lent);
  } else if (!lender.lent.is_set() || lender.lent.shape != *shape) {
    // Some clients take the address once, before the first run.
    lender.lent = memory_.allocate(type_of(kOutput, index), *shape);
    std::memset(lender.lent.data, 0, lender.lent.bytes());
  }
  return lender.lent;
}

}  // namespace sprat::dlr
