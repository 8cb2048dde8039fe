#include "message.h"

#include <array>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace sprat::fuzz {
namespace {

struct Nesting {
  Kind outer;
  uint32_t number;
  Kind inner;
};

constexpr auto kNestings = std::to_array<Nesting>({
    {Kind::kModel, kModelGraph, Kind::kGraph},
    {Kind::kModel, kModelOpset, Kind::kOpset},
    {Kind::kModel, kModelFunction, Kind::kFunction},
    {Kind::kFunction, 7, Kind::kNode},
    {Kind::kFunction, 11, Kind::kAttribute},
    {Kind::kGraph, kGraphNode, Kind::kNode},
    {Kind::kGraph, kGraphWeight, Kind::kTensor},
    {Kind::kGraph, kGraphInput, Kind::kPort},
    {Kind::kGraph, kGraphOutput, Kind::kPort},
    {Kind::kNode, kNodeAttribute, Kind::kAttribute},
    {Kind::kAttribute, 5, Kind::kTensor},
    {Kind::kAttribute, 6, Kind::kGraph},
});

Kind kind_within(Kind outer, uint32_t number) {
  for (const Nesting& nesting : kNestings) {
    if (nesting.outer == outer && nesting.number == number) return nesting.inner;
  }
  return Kind::kBytes;
}

void parse(protozero::data_view bytes, Field& message) {
  using Wire = protozero::pbf_wire_type;
  for (protozero::pbf_reader reader(bytes); reader.next();) {
    const uint32_t number = reader.tag();
    if (reader.wire_type() == Wire::varint) {
      message.fields.push_back({number, Kind::kInteger, reader.get_int64()});
    } else if (reader.wire_type() == Wire::fixed32) {
      message.fields.push_back({number, Kind::kFloat, reader.get_fixed32()});
    } else if (reader.wire_type() != Wire::length_delimited) {
      reader.skip();
    } else if (const Kind kind = kind_within(message.kind, number); kind == Kind::kBytes) {
      message.fields.push_back({number, kind, 0, reader.get_bytes()});
    } else {
      parse(reader.get_view(), message.fields.emplace_back(Field{number, kind}));
    }
  }
}

}  // namespace

Field& Field::at(uint32_t wanted, Kind its_kind) {
  for (Field& field : fields) {
    if (field.number == wanted) return field;
  }
  return fields.emplace_back(Field{wanted, its_kind});
}

std::vector<Field*> Field::all(uint32_t wanted) {
  std::vector<Field*> found;
  for (Field& field : fields) {
    if (field.number == wanted) found.push_back(&field);
  }
  return found;
}

void Field::erase(uint32_t unwanted) {
  std::erase_if(fields, [&](const Field& field) { return field.number == unwanted; });
}

std::optional<Field> parse_model(std::string_view bytes) {
  Field model{0, Kind::kModel};
  try {
    parse({bytes.data(), bytes.size()}, model);
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  return model;
}

std::string serialise(const Field& message) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const Field& field : message.fields) {
    switch (field.kind) {
      case Kind::kInteger: writer.add_int64(field.number, field.integer); break;
      case Kind::kFloat: writer.add_fixed32(field.number, field.integer); break;
      case Kind::kBytes: writer.add_bytes(field.number, field.bytes); break;
      default: writer.add_message(field.number, serialise(field));
    }
  }
  return bytes;
}

}  // namespace sprat::fuzz
