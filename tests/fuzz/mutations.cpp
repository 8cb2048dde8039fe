// Changes to a sketch that leave it well-formed, so that they reach the operators.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <utility>

#include "message.h"
#include "sketch.h"
#include "sprat/sprat.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace sprat::fuzz {
namespace {

constexpr auto kEdges = std::to_array<int64_t>({0,
                                                0,
                                                1,
                                                -1,
                                                16,
                                                33,
                                                64,
                                                255,
                                                256,
                                                1024,
                                                1 << 16,
                                                1 << 20,
                                                1 << 24,
                                                INT32_MAX,
                                                INT32_MIN,
                                                int64_t{1} << 31,
                                                int64_t{1} << 32,
                                                int64_t{1} << 40,
                                                int64_t{1} << 62,
                                                INT64_MAX,
                                                INT64_MIN});
constexpr auto kFloats = std::to_array<float>(
    {0, -0.0F, 1, -1, 0.5F, 2, 1e-45F, 1e-9F, 1e5F, 3e9F, -3e9F, 1e19F, 3e38F, INFINITY, NAN});

class Mutator {
 public:
  Mutator(Field& model, unsigned seed) : random_(seed) { gather(model); }

  void mutate() {
    Field* tensor = any(Kind::kTensor);
    Field* node = any(Kind::kNode);
    Field* attribute = any(Kind::kAttribute);
    const size_t choice = below(20);
    if (choice < 5 && attribute != nullptr) return change_attribute(*attribute);
    if (choice < 8 && tensor != nullptr) return change_element(*tensor);
    if (choice < 12 && tensor != nullptr) return change_size(*tensor);
    if (choice < 14 && tensor != nullptr) return change_type(*tensor);
    if (choice < 15 && tensor != nullptr) {
      const std::array<std::string_view, 3> notes{"", kInputOfAnyShape, kInputOfOneShape};
      tensor->at(kTensorNote).bytes = pick(notes);
    } else if (choice < 17 && node != nullptr) {
      rewire(*node);
    } else if (Field* opset = any(Kind::kOpset); choice < 18 && opset != nullptr) {
      opset->at(2, Kind::kInteger).integer = 1 + below(28);
    } else {
      drop_or_double(*pick(messages_));
    }
  }

 private:
  void gather(Field& message) {
    messages_.push_back(&message);
    for (Field& field : message.fields) {
      if (field.kind > Kind::kBytes) gather(field);
      const bool is_name =
          message.kind == Kind::kNode ? field.number <= kNodeOutput : field.number == kTensorName;
      if (is_name && field.kind == Kind::kBytes) names_.push_back(field.bytes);
    }
  }

  size_t below(size_t count) { return random_() % count; }

  template <class Items>
  typename Items::value_type pick(const Items& items) {
    return items[below(items.size())];
  }

  std::vector<Field*> every(Kind kind) {
    std::vector<Field*> found = messages_;
    std::erase_if(found, [&](const Field* message) { return message->kind != kind; });
    return found;
  }

  Field* any(Kind kind) {
    const std::vector<Field*> found = every(kind);
    return found.empty() ? nullptr : pick(found);
  }

  int64_t integer_near(int64_t old) {
    const uint64_t base = below(3) == 0 ? pick(kEdges) : below(2) == 0 ? old : below(8);
    return static_cast<int64_t>(base + (below(2) == 0 ? 0 : below(5) - 2));
  }

  void change_bytes(std::string& bytes) {
    const size_t size = bytes.size();
    bytes.resize(size + 32);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  }

  // Field 1 is its name, and 20 its type.
  void change_attribute(Field& attribute) {
    if (attribute.fields.empty()) return;
    Field* field = &attribute.fields[below(attribute.fields.size())];
    for (int tries = 0; tries < 8 && (field->number == 1 || field->number == 20); ++tries) {
      field = &attribute.fields[below(attribute.fields.size())];
    }
    if (field->kind == Kind::kInteger) field->integer = integer_near(field->integer);
    if (field->kind == Kind::kFloat) field->integer = std::bit_cast<uint32_t>(pick(kFloats));
    if (field->kind == Kind::kBytes) change_bytes(field->bytes);
  }

  void change_element(Field& tensor) {
    if (const std::vector<Field*> texts = tensor.all(kTensorString); !texts.empty()) {
      return change_bytes(pick(texts)->bytes);
    }
    const auto dtype = static_cast<sprat_dtype>(tensor.at(kTensorType, Kind::kInteger).integer);
    const size_t size = sprat_dtype_size(dtype);
    std::string& data = tensor.at(kTensorData).bytes;
    if (size < 4 || size > 8 || data.size() < size) return change_bytes(data);
    char* place = &data[below(data.size() / size) * size];
    int64_t bits = 0;
    std::memcpy(&bits, place, size);
    bits = dtype == SPRAT_FLOAT32   ? std::bit_cast<uint32_t>(pick(kFloats))
           : dtype == SPRAT_FLOAT64 ? std::bit_cast<int64_t>(double{pick(kFloats)})
                                    : integer_near(bits);
    std::memcpy(place, &bits, size);
  }

  // Most often every tensor changes alike, so that they still fit together.
  void change_throughout(Field& field, int64_t replacement) {
    const int64_t old = std::exchange(field.integer, replacement);
    if (below(3) == 0) return;
    for (Field* tensor : every(Kind::kTensor)) {
      for (Field* other : tensor->all(field.number)) {
        if (other->integer == old) other->integer = replacement;
      }
    }
  }

  void change_size(Field& tensor) {
    const std::vector<Field*> sizes = tensor.all(kTensorSize);
    if (sizes.empty() || below(8) == 0) {
      tensor.fields.insert(tensor.fields.begin(), {kTensorSize, Kind::kInteger, integer_near(1)});
      return;
    }
    Field& size = *pick(sizes);
    change_throughout(size, below(2) == 0 ? below(100) : integer_near(size.integer));
  }

  void change_type(Field& tensor) {
    const size_t most = below(4) == 0 ? SPRAT_FLOAT6_E3M2 : SPRAT_UINT64;
    change_throughout(tensor.at(kTensorType, Kind::kInteger), 1 + below(most));
  }

  void rewire(Field& node) {
    const std::vector<Field*> operands = node.all(below(4) == 0 ? kNodeOutput : kNodeInput);
    if (operands.empty() || below(4) == 0) {
      const bool is_input = below(2) == 0;
      node.fields.push_back({is_input ? kNodeInput : kNodeOutput, Kind::kBytes, 0,
                             is_input ? pick(names_) : std::to_string(below(100))});
    } else {
      pick(operands)->bytes = below(4) == 0 ? "" : pick(names_);
    }
  }

  void drop_or_double(Field& message) {
    if (message.fields.empty()) return;
    const auto place = message.fields.begin() + below(message.fields.size());
    below(3) == 0 ? message.fields.insert(place, Field(*place)) : message.fields.erase(place);
  }

  std::mt19937 random_;
  std::vector<Field*> messages_;
  std::vector<std::string> names_{""};
};

bool is_name(const Field& message, const Field& field) {
  return (message.kind == Kind::kNode && field.number <= kNodeOutput) ||
         (message.kind == Kind::kTensor && field.number == kTensorName) ||
         (message.kind == Kind::kPort && field.number == 1);
}

template <class Change>
void rename(Field& message, const Change& change) {
  for (Field& field : message.fields) {
    if (is_name(message, field) && !field.bytes.empty()) change(field.bytes);
    rename(field, change);
  }
}

}  // namespace

std::string mutate_sketch(std::string_view sketch, unsigned seed) {
  std::optional<Field> model = parse_model(sketch);
  if (!model) return {};
  Mutator(*model, seed).mutate();
  return serialise(*model);
}

std::string chain_sketches(std::string_view first, std::string_view second, unsigned seed) {
  std::optional<Field> front = parse_model(first);
  std::optional<Field> back = parse_model(second);
  if (!front || !back) return {};
  Field head = front->at(kModelGraph, Kind::kGraph);
  for (const Field* opset : front->all(kModelOpset)) back->fields.push_back(*opset);
  Field& tail = back->at(kModelGraph, Kind::kGraph);
  const std::vector<Field*> inputs = tail.all(kGraphWeight);
  if (inputs.empty()) return {};

  rename(head, [](std::string& name) { name += '<'; });
  rename(tail, [](std::string& name) { name += '>'; });
  const std::string result = head.at(kGraphOutput, Kind::kPort).at(1).bytes;
  Field& replaced = *inputs[seed % 2 == 0 ? 0 : seed / 2 % inputs.size()];
  const std::string input = std::exchange(replaced.at(kTensorName).bytes, "");
  rename(tail, [&](std::string& name) { name = name == input ? result : name; });
  replaced.at(kTensorName).bytes = input;
  head.erase(kGraphOutput);
  tail.fields.insert(tail.fields.begin(), head.fields.begin(), head.fields.end());
  return serialise(*back);
}

}  // namespace sprat::fuzz
