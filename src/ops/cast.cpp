// Cast, CastLike and BitCast. A shape rule cannot make strings or look inside a sequence, so
// widening (passes/widen.cpp) turns such casts into:
//
// CastWithin(x)
//   x, of any kind, with every tensor in it cast to the attribute "to"; or, if there is an
//   attribute "from", every tensor of that type.
#include "ops/cast.h"

#include <cstring>

#include "graph/call.h"
#include "ops/attribute_checks.h"
#include "ops/elementwise.h"
#include "ops/result_types.h"

namespace sprat::ops {
namespace {

DType target_type(const Node& node, size_t /*output*/, InputTypes /*inputs*/) {
  const DType to = named_type(node, "to", DType::kUndefined);
  if (to == DType::kUndefined) fail(Fault::kModel, "attribute \"to\" must name an element type");
  return to;
}

Rounding rounding_of(const Attributes& attributes) {
  return {flag(attributes, "saturate", true),
          choice<Rounding::Mode>(attributes, "round_mode", {"up", "down", "nearest"})};
}

void infer_cast_to(Node& node, DType to) {
  const Value& x = *node.input(0);
  if (!is_number(x.dtype) && x.dtype != DType::kString) refuse_type(x);
  if (!is_number(to) && to != x.dtype) {
    fail(Fault::kModel, "element type {} is not supported", name_of(to));
  }
  node.output()->set_type(to, x.shape);
}

void infer_cast(Node& node) { infer_cast_to(node, target_type(node, 0, {})); }
void infer_cast_like(Node& node) { infer_cast_to(node, node.input(1)->dtype); }

Step bind_copy(const Site& site) {
  return bind_rows(site, 1, [width = size_of(site.output_dtype())](const Row& row) {
    std::memcpy(row.output, row.inputs[0], row.length * width);
  });
}

Step bind_cast(const Site& site) {
  const DType from = site.input_dtype(0);
  const DType to = site.output_dtype();
  if (from == to) return bind_copy(site);
  return bind_rows(site, 1, [from, to, rounding = rounding_of(site.attributes())](const Row& row) {
    cast_elements(from, row.inputs[0], row.length, to, row.output, rounding);
  });
}

MaybeDim cast_size(const Node& node, Operands x) {
  const DType to = node.output()->dtype;
  if (FloatTypes::contains(to) || !ComputeTypes::contains(to)) return std::nullopt;
  if (to == DType::kBool) return x[0] != 0 ? 1 : 0;
  return x[0];
}

size_t bits_of(DType dtype) {
  const NarrowType* narrow = NarrowType::find(dtype);
  return narrow != nullptr ? narrow->bits : 8 * size_of(dtype);
}

void infer_bit_cast(Node& node) {
  const Value& x = *node.input(0);
  const DType to = target_type(node, 0, {});
  if (x.dtype == DType::kString || to == DType::kString || bits_of(x.dtype) != bits_of(to)) {
    fail(Fault::kModel, "the bits of {} cannot be read as {}", name_of(x.dtype), name_of(to));
  }
  node.output()->set_type(to, x.shape);
}

// Steps take only 0 and 1 as truth values.
Step bind_bit_cast(const Site& site) {
  if (site.output_dtype() != DType::kBool) return bind_copy(site);
  return bind_rows(site, 1, each_element<uint8_t>([](uint8_t x) { return x != 0; }));
}

Datum cast_within(const Datum& x, DType from, DType to, const Allocator& allocator) {
  if (x.kind() == ValueKind::kTensor) {
    const bool is_picked = from == DType::kUndefined || x.tensor().dtype() == from;
    return is_picked ? cast_tensor(x.tensor(), to, allocator) : x;
  }
  std::vector<Datum> items;
  for (const Datum& item : x.items(x.kind()))
    items.push_back(cast_within(item, from, to, allocator));
  return {x.kind(), std::move(items)};
}

Computation prepare_cast_within(const Node& node) {
  return {[from = named_type(node, "from", DType::kUndefined),
           to = target_type(node, 0, {})](const Call& call) {
    return std::vector{cast_within(call.inputs[0], from, to, call.allocator)};
  }};
}

constexpr std::array kOperators{
    Operator{.name = "Cast",
             .attributes = "to saturate round_mode",
             .flow = Flow::kElementwise,
             .infer = infer_cast,
             .bind = bind_cast,
             .on_sizes = cast_size,
             .result_type = target_type,
             .check = by_reading<rounding_of>},
    Operator{.name = "CastLike",
             .inputs = {2, 2},
             .attributes = "saturate round_mode",
             .infer = infer_cast_like,
             .bind = bind_cast,
             .result_type = type_of_input<1>,
             .check = by_reading<rounding_of>},
    Operator{.name = "BitCast",
             .attributes = "to",
             .flow = Flow::kElementwise,
             .infer = infer_bit_cast,
             .bind = bind_bit_cast,
             .result_type = target_type},
    Operator{.domain = kFusedDomain,
             .name = "CastWithin",
             .prepare = prepare_cast_within,
             .result_type = target_type},
};

}  // namespace

std::span<const Operator> cast_operators() { return kOperators; }

}  // namespace sprat::ops
