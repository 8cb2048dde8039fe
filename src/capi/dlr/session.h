#pragma once

#include "stage.h"

namespace sprat::dlr {

// What a DLRModelHandle points to: one model or a pipeline, with its inputs and its last results.
//
// Clients size their own buffers, from answers that they may have had long before, and say neither
// how large those are nor what they hold. So the session remembers what it has told them.
class Session {
 public:
  enum Side { kInput, kOutput };

  Session(std::vector<Stage> stages, bool is_pipeline, Memory memory);

  const char* backend() const { return is_pipeline_ ? "pipeline" : first().backend(); }
  bool has_metadata() const { return last().has_metadata(); }
  void set_threads(int threads) { threads_ = std::max(threads, 0); }

  size_t count(Side side) const { return slots_[side].size(); }
  size_t weight_count() const { return first().weights().size(); }

  const char* name(Side side, int index);
  const char* weight_name(int index) const;
  int output_index(std::string_view name);

  const char* tell_type(Side side, int index);
  std::pair<int64_t, int> tell_size_and_rank(Side side, int index);
  Shape tell_shape(Side side, int index);

  // These three take the name of an input or a weight.
  sprat_dtype known_type(std::string_view name);
  void set_input(std::string_view name, Array given, bool borrows);
  const Array& input(std::string_view name);

  // The same, with the type told. An input that is not set has the size -1.
  std::pair<const char*, int64_t> tell_type_and_size(std::string_view name);

  void run();

  const Array& output(int index);

  // For a buffer of unknown type and size: fails unless the client must have made it right.
  const Array& expected_output(int index);

  // In memory that stays where it is, and which later runs write to.
  const Array& lent_output(int index, bool is_typed);

 private:
  struct Slot {
    const Port* port;
    bool type_is_known;
    std::optional<int64_t> told_size = {};
    std::optional<size_t> told_rank = {};
    std::optional<Shape> told_shape = {};  // Empty if it has not been asked for with the size.
    Array lent = {};
  };

  const Stage& first() const { return stages_.front(); }
  const Stage& last() const { return stages_.back(); }
  bool is_forest() const { return !is_pipeline_ && first().is_forest(); }

  Slot& slot(Side side, int index);
  const Array* weight(std::string_view name) const;
  int input_index(std::string_view name) const;
  sprat_dtype type_of(Side side, int index);
  void expect_known_type(Side side, int index);
  std::optional<Shape> shape_of(Side side, int index);

  std::vector<Stage> stages_;
  bool is_pipeline_;
  Memory memory_;
  int threads_ = 0;
  std::array<std::vector<Slot>, 2> slots_;
  std::array<std::vector<Array>, 2> arrays_;
};

}  // namespace sprat::dlr
