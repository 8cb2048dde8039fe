// An ONNX file as a tree of protobuf fields, which can be changed and written again.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sprat::fuzz {

// The fields' numbers in onnx.proto.
// clang-format off
enum ModelField : uint32_t { kModelGraph = 7, kModelOpset = 8, kModelFunction = 25 };
enum GraphField : uint32_t { kGraphNode = 1, kGraphWeight = 5, kGraphInput = 11, kGraphOutput = 12 };
enum NodeField : uint32_t { kNodeInput = 1, kNodeOutput = 2, kNodeOperator = 4, kNodeAttribute = 5 };
enum TensorField : uint32_t { kTensorSize = 1, kTensorType = 2, kTensorString = 6, kTensorName = 8,
                              kTensorData = 9, kTensorNote = 12 };
// clang-format on

enum class Kind {
  kInteger,
  kFloat,
  kBytes,
  kModel,
  kOpset,
  kFunction,
  kGraph,
  kPort,
  kNode,
  kAttribute,
  kTensor,
};

struct Field {
  uint32_t number = 0;
  Kind kind = Kind::kBytes;
  int64_t integer = 0;  // Or a float's bits.
  std::string bytes = {};
  std::vector<Field> fields = {};

  // The first with that number, which is added if there is none.
  Field& at(uint32_t wanted, Kind its_kind = Kind::kBytes);
  std::vector<Field*> all(uint32_t wanted);
  void erase(uint32_t unwanted);
};

std::optional<Field> parse_model(std::string_view bytes);

std::string serialise(const Field& message);

}  // namespace sprat::fuzz
