// MatMulInteger and ConvInteger: MatMul and Conv on the operands less their zero points. They run
// in float64, which holds every such sum exactly.
//
// Expansions and rewrites may give MatMulInteger Gemm's attribute "transB", for a matrix.
#include "core/strided.h"
#include "ops/cast.h"
#include "ops/quantise.h"
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/table.h"
#include "ops/work.h"

namespace sprat::ops {
namespace {

// The same product as a node on float64 operands, which has passed its shape rule.
struct WideProduct {
  WideProduct(const Node& integer, const Dims& a_shape, const Dims& b_shape,
              Attributes attributes) {
    a.set_type(DType::kFloat64, a_shape);
    b.set_type(DType::kFloat64, b_shape);
    node.op = &builtin_operators().builtin(integer.is("ConvInteger")    ? "Conv"
                                           : flag(attributes, "transB") ? "Gemm"
                                                                        : "MatMul");
    node.inputs = {&a, &b};
    node.outputs = {&result};
    node.attributes = std::move(attributes);
    node.op->infer(node);
  }
  WideProduct(const WideProduct&) = delete;
  WideProduct& operator=(const WideProduct&) = delete;

  Value a;
  Value b;
  Value result;
  Node node;
};

// The shape with which an operand's zero point broadcasts to it.
Dims zero_point_shape(const Node& node, size_t operand, Dims shape) {
  if (product(shape) == 1) return {};
  if (operand == 0) return per_row(std::move(shape));
  if (shape.size() == 1 && (node.is("ConvInteger") || flag(node.attributes, "transB"))) {
    shape.resize(node.input(1)->rank(), 1);
  }
  return shape;
}

void infer_integer_product(Node& node) {
  if (node.is("ConvInteger")) expect_one_element(node.input(2));
  for (size_t i = 0; i < 2; ++i) {
    const Value& operand = *node.input(i);
    expect_type<ByteTypes>(operand);
    expect_same_type(operand, node.input(2 + i));
    if (node.input(2 + i) == nullptr) continue;
    Value zero_point{.name = node.input(2 + i)->name,
                     .shape = zero_point_shape(node, i, node.input(2 + i)->shape)};
    expect_broadcasts_to(&zero_point, operand.shape);
  }
  const WideProduct wide(node, node.input(0)->shape, node.input(1)->shape, node.attributes);
  node.attributes = wide.node.attributes;
  node.output()->set_type(DType::kInt32, wide.result.shape);
}

// Writes one operand less its zero point.
class Centring {
 public:
  Centring(const Site& site, size_t operand)
      : operand_(operand), dtype_(site.input_dtype(operand)), loop_(loop_of(site, operand)) {}

  int64_t count() const { return loop_.count(); }

  void operator()(const Frame& frame, double* centred) const {
    cast_elements(dtype_, frame.input(operand_), count(), DType::kFloat64, centred);
    ByteTypes::dispatch(dtype_, [&]<class T>(T) {
      const T* zero_points = frame.input<T>(2 + operand_);
      if (zero_points == nullptr) return;
      loop_.for_each_row([&](const StridedLoop<1>::Offsets& at, int64_t length) {
        for (int64_t i = 0; i < length; ++i)
          *centred++ -= zero_points[at[0] + i * loop_.row().strides[0]];
      });
    });
  }

 private:
  static StridedLoop<1> loop_of(const Site& site, size_t operand) {
    const Shape shape = site.input_shape(operand);
    const Dims given =
        site.has_input(2 + operand) ? to_dims(site.input_shape(2 + operand)) : Dims{};
    return {shape,
            {broadcast_strides(pin(zero_point_shape(site.node(), operand, given)), shape.size())}};
  }

  size_t operand_;
  DType dtype_;
  StridedLoop<1> loop_;
};

Step bind_integer_product(const Site& site) {
  const WideProduct wide(site.node(), to_dims(site.input_shape(0)), to_dims(site.input_shape(1)),
                         site.attributes());
  const Step inner =
      wide.node.op->bind(Site(wide.node, DimValues(), site.allocator(), site.threads()));
  const Centring a(site, 0);
  const Centring b(site, 1);
  const int64_t count = element_count(site.output_shape());
  const size_t start = round_up(inner.scratch_bytes, kAlignment);
  const auto run = [=](const Frame& frame) {
    auto* left = reinterpret_cast<double*>(frame.scratch + start);
    double* right = left + a.count();
    double* sums = right + b.count();
    a(frame, left);
    b(frame, right);
    inner.run(
        {std::array<void*, 2>{left, right}, std::array<void*, 1>{sums}, frame.scratch, frame.team});
    // A sum wraps round, as it would in 32 bits.
    for (int64_t i = 0; i < count; ++i)
      frame.output<int32_t>()[i] = static_cast<int32_t>(static_cast<int64_t>(sums[i]));
  };
  const int64_t doubles = checked_add(checked_add(a.count(), b.count()), count);
  return {run, checked_add(start, byte_size(DType::kFloat64, Shape{doubles}))};
}

constexpr Operator integer_product(std::string_view name, std::string_view attributes,
                                   double (*work)(const Node&)) {
  return {.name = name,
          .inputs = {2, 4},
          .attributes = attributes,
          .infer = infer_integer_product,
          .bind = bind_integer_product,
          .result_type = type_is<DType::kInt32>,
          .work = work};
}

constexpr std::array kOperators{
    integer_product("MatMulInteger", "", product_work),
    integer_product("ConvInteger", "auto_pad dilations group kernel_shape pads strides",
                    convolution_work),
};

}  // namespace

std::span<const Operator> integer_product_operators() { return kOperators; }

}  // namespace sprat::ops
