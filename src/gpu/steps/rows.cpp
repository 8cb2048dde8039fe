// Operators that work along rows: softmax, normalisation, scans and reductions.
#include <algorithm>
#include <array>

#include "gpu/literals.h"
#include "gpu/steps/axes.h"
#include "gpu/steps/binders.h"
#include "ops/lanes.h"

namespace sprat::gpu {
namespace {

// A launch of a kernel that includes kernels/lanes.cl. Neighbouring threads should read
// neighbouring elements, so a strided row gets one thread, unless too few would be left busy.
Launch row_launch(std::string_view kernel, int64_t rows, int64_t length, bool is_contiguous) {
  constexpr int64_t kWarp = 32;
  constexpr int64_t kGroup = 256;
  constexpr int64_t kEnoughThreads = 16384;
  int64_t lanes = length >= 8 * kGroup ? kGroup : kWarp;
  if (length < kWarp || (!is_contiguous && (rows >= kEnoughThreads || length < 4 * kWarp))) {
    lanes = 1;
  }
  Launch launch =
      lanes == 1 ? Launch::over(kernel, rows) : Launch(kernel, {rows, static_cast<int>(lanes)});
  return launch.define("LANES", lanes).number("rows", rows).number("length", length);
}

Launch row_launch(const Builder& builder, std::string_view kernel, const ops::Lanes& lanes) {
  const int64_t pack = lanes.inner == 1 ? pack_for({builder.input(0).dtype}, {lanes.length}) : 1;
  return row_launch(kernel, lanes.outer * lanes.inner, lanes.length, lanes.inner == 1)
      .define("PACK", pack)
      .number("inner", lanes.inner)
      .input("x", builder.input(0))
      .output("y", builder.output());
}

ops::Lanes along_axis(const Builder& builder, bool to_the_end = false) {
  const Shape shape = builder.site().input_shape(0);
  const size_t axis = builder.attributes().get<int64_t>("axis");
  return {shape, axis, to_the_end ? shape.size() : axis + 1};
}

// The definitions that kernels/reduce.cl takes.
struct Reduction {
  std::string_view name;
  std::string_view combine;
  std::string_view term = "v";
  std::string_view conclusion = "total";
  bool takes_integers = false;
};

constexpr std::string_view kMean = "total / (float)length";
constexpr std::array kReductions{
    Reduction{"ReduceSum", "PLUS", "v", "total", true},
    Reduction{"ReduceProd", "TIMES", "v", "total", true},
    Reduction{"ReduceMax", "LARGER", "v", "total", true},
    Reduction{"ReduceMin", "SMALLER", "v", "total", true},
    Reduction{"ReduceMean", "PLUS", "v", kMean},
    Reduction{"ReduceSumSquare", "PLUS", "v * v"},
    Reduction{"ReduceL1", "PLUS", "fabs(v)"},
    Reduction{"ReduceL2", "PLUS", "v * v", "sqrt(total)"},
    Reduction{"ReduceLogSum", "PLUS", "v", "log(total)"},
    Reduction{"ReduceLogSumExp", "log_add_exp"},
    Reduction{"GlobalMaxPool", "LARGER"},
    Reduction{"GlobalAveragePool", "PLUS", "v", kMean},
    Reduction{"GlobalAveragePoolNhwc", "PLUS", "v", kMean},
};

const Reduction* reduction_of(const Node& node) {
  return std::find_if(kReductions.begin(), kReductions.end(),
                      [&](const Reduction& reduction) { return node.is(reduction.name); });
}

std::string identity_of(const Reduction& reduction, DType dtype) {
  if (reduction.combine == "PLUS") return "0";
  if (reduction.combine == "TIMES") return "1";
  return reduction.combine == "SMALLER" ? highest_literal(dtype) : lowest_literal(dtype);
}

// Sums and products of integers wrap round, which only unsigned ones do safely.
std::string_view total_type(const Reduction& reduction, DType dtype) {
  const std::string_view type = number_type(dtype);
  if (type == "f32") return type;
  return reduction.combine == "PLUS" || reduction.combine == "TIMES" ? "u64" : type;
}

}  // namespace

void bind_softmax(Builder& builder) {
  const std::string_view name = builder.site().node().op->name;
  builder.add(row_launch(builder, "softmax", along_axis(builder, name.ends_with("-11")))
                  .define("LOGARITHM", name.starts_with("Log")));
}

const char* layer_norm_declines(const Node& node) {
  if (node.output(1) != nullptr || node.output(2) != nullptr) {
    return "its GPU kernel does not give the mean and the deviation";
  }
  const Dims& shape = node.input(0)->shape;
  const size_t axes = shape.size() - node.attributes.get<int64_t>("axis");
  for (const Value* factor : {node.input(1), node.input(2)}) {
    if (factor == nullptr) continue;
    const Dim length = product(std::span(shape).last(axes));
    const size_t shared = std::min(axes, factor->rank());
    if (product(factor->shape) != length ||
        product(std::span(factor->shape).last(shared)) != length) {
      return "its GPU kernel takes a scale and a bias with the shape of one row";
    }
  }
  return nullptr;
}

void bind_layer_norm(Builder& builder) {
  builder.add(row_launch(builder, "layer_norm", along_axis(builder, true))
                  .input("scale", builder.input(1))
                  .input("bias", builder.optional_input(2))
                  .real("epsilon", builder.attributes().get<float>("epsilon")));
}

void bind_arg_extreme(Builder& builder) {
  builder.add(row_launch(builder, "arg_extreme", along_axis(builder))
                  .define("NUMBER", number_type(builder.input(0).dtype))
                  .define("BEST", builder.site().node().is("ArgMax") ? "LARGER" : "SMALLER")
                  .define("LAST", builder.attributes().get<int64_t>("select_last_index", 0) != 0));
}

const char* running_sum_declines(const Node& node) {
  return node.input(0)->dtype == DType::kFloat32 ? "its GPU kernel takes only integers" : nullptr;
}

void bind_running_sum(Builder& builder) {
  const ops::Lanes lanes = along_axis(builder);
  builder.add(Launch::over("running_sum", lanes.outer * lanes.inner)
                  .input("x", builder.input(0))
                  .output("y", builder.output())
                  .number("rows", lanes.outer * lanes.inner)
                  .number("length", lanes.length)
                  .number("inner", lanes.inner)
                  .number("exclusive", builder.attributes().get<int64_t>("exclusive", 0) != 0)
                  .number("reverse", builder.attributes().get<int64_t>("reverse", 0) != 0));
}

bool is_reduction(const Node& node) { return reduction_of(node) != kReductions.end(); }

const char* reduction_declines(const Node& node) {
  return reduction_of(node)->takes_integers ? nullptr : unless_float(node);
}

void bind_reduction(Builder& builder) {
  const Node& node = builder.site().node();
  Shape kept = builder.site().input_shape(0);
  Shape reduced(kept.size(), 1);
  const Shape strides = dense_strides(kept);
  for (const int64_t axis :
       node.is("GlobalAveragePoolNhwc") ? Ints{1, 2} : node.attributes.get<Ints>("reduced_axes")) {
    std::swap(kept[axis], reduced[axis]);
  }
  const Axes outer(kept, {strides});
  const Axes inner(reduced, {strides});
  const Reduction& reduction = *reduction_of(node);
  const Operand x = builder.input(0);
  builder.add(row_launch("reduce", element_count(kept), element_count(reduced),
                         inner.strides[0].back() == 1)
                  .define("NUMBER", number_type(x.dtype))
                  .define("TOTAL", total_type(reduction, x.dtype))
                  .define("IDENTITY", identity_of(reduction, x.dtype))
                  .define("TERM", reduction.term)
                  .define("COMBINE", reduction.combine)
                  .define("CONCLUSION", reduction.conclusion)
                  .define("KEPT_RANK", outer.rank())
                  .define("RANK", inner.rank())
                  .input("x", x)
                  .output("y", builder.output())
                  .numbers("kept_sizes", outer.sizes)
                  .numbers("kept_strides", outer.strides[0])
                  .numbers("sizes", inner.sizes)
                  .numbers("strides", inner.strides[0]));
}

}  // namespace sprat::gpu
