#include "formats/onnx/plain_attributes.h"

namespace sprat::onnx {
namespace {

template <class T>
T last_or_default(const std::vector<T>& items) {
  return items.empty() ? T{} : items.back();
}

}  // namespace

std::optional<Attribute> plain_attribute(const AttributeProto& proto) {
  using Type = AttributeProto::Type;
  switch (proto.type) {
    case Type::kFloat: return last_or_default(proto.floats);
    case Type::kType:
    case Type::kInt: return last_or_default(proto.ints);
    case Type::kString: return std::string(last_or_default(proto.strings));
    case Type::kFloats: return proto.floats;
    case Type::kInts: return proto.ints;
    case Type::kStrings:
      return std::vector<std::string>(proto.strings.begin(), proto.strings.end());
    default: return std::nullopt;
  }
}

}  // namespace sprat::onnx
