// Every kernel compiles as CUDA, on a machine that has the toolkit but need have no GPU.
#include <gtest/gtest.h>

#include <set>

#include "gpu/hosts/cuda/compiler.h"
#include "gpu/launch.h"
#include "ops/table.h"
#include "runtime/device_plan.h"

namespace sprat::gpu {
namespace {

// Compiles what it is given, and runs nothing.
class CompilingHost : public Host {
 public:
  explicit CompilingHost(cuda::Compiler compiler) : compiler_(std::move(compiler)) {}

  const HostFacts& facts() const override { return facts_; }
  Memory allocate(size_t /*bytes*/) override { return std::make_shared<char>(); }
  std::unique_ptr<Queue> make_queue() override { return std::make_unique<IdleQueue>(); }

  std::unique_ptr<Kernel> build(const KernelSource& source) override {
    compiled.insert(source.name);
    return load(source.name, compiler_.compile(source));
  }

  std::unique_ptr<Kernel> load(const std::string& /*name*/, const std::string& binary) override {
    EXPECT_TRUE(binary.starts_with("\177ELF"));
    return std::make_unique<IdleKernel>();
  }

  std::set<std::string> compiled;

 private:
  struct IdleKernel : Kernel {
    std::string binary() const override { return {}; }
  };

  struct IdleQueue : Queue {
    void launch(const Kernel&, Grid, std::span<const Argument>) override {}
    void fill(Address, uint8_t, size_t) override {}
    void copy(Address, Address, size_t) override {}
    void upload(Address, const void*, size_t, Team&) override {}
    void download(void*, Address, size_t) override {}
    void finish() override {}
  };

  cuda::Compiler compiler_;
  HostFacts facts_{.compute_units = 8, .has_tensor_cores = true, .work_between_stops = 1 << 30};
};

// A graph in which every node's result is an output.
class Sampler {
 public:
  Value* input(DType dtype, const Shape& shape) {
    inputs_.emplace_back(Tensor::borrow(dtype, shape, nullptr));
    return graph_.add_input({.name = std::to_string(inputs_.size()), .dtype = dtype});
  }

  template <class T>
  Value* constant(const std::vector<T>& elements, const Shape& shape) {
    return graph_.add_constant(Tensor::of(elements, shape, graph_.allocator()));
  }

  Value* weights(const Shape& shape) {
    return constant(std::vector<float>(element_count(shape), 2), shape);
  }

  Value* add(std::string_view op, std::vector<Value*> inputs, Attributes attributes = {}) {
    Value* result = graph_.add_value();
    graph_.add_node(graph_.operators().builtin(op), std::move(inputs), {result},
                    std::move(attributes));
    return result;
  }

  void keep(std::string_view op, std::vector<Value*> inputs, Attributes attributes = {}) {
    graph_.add_output({}, add(op, std::move(inputs), std::move(attributes)));
  }

  void bind(Host& host, bool half_precision) const {
    Device device("cuda:0", host, {half_precision});
    std::vector<const Node*> nodes;
    for (const Node& node : graph_.nodes()) nodes.push_back(&node);
    const Program program({&graph_, nodes, graph_.inputs(), graph_.outputs()}, inputs_,
                          std::vector<bool>(inputs_.size()), true, &device);
    const DevicePlan plan(device, program, {});
    EXPECT_TRUE(device.fallbacks().empty());
  }

 private:
  Graph graph_{builtin_operators(), Allocator(size_t{1} << 30)};
  std::vector<Datum> inputs_;
};

void add_products(Sampler& s) {
  Value* image = s.input(DType::kFloat32, {1, 32, 8, 8});
  s.keep("Conv", {image, s.weights({8, 32, 3, 3}), s.weights({8})});
  s.keep("Conv", {image, s.weights({32, 1, 3, 3})}, {{"group", int64_t{32}}});
  s.keep("MaxPool", {image}, {{"kernel_shape", Ints{2, 2}}});
  Value* heads = s.input(DType::kFloat32, {2, 2, 5, 16});
  Value* keys = s.add("Transpose", {heads}, {{"perm", Ints{0, 1, 3, 2}}});
  Value* scores = s.add("Add", {s.add("MatMul", {heads, keys}), s.input(DType::kFloat32, {5, 5})});
  s.keep("MatMul", {s.add("Softmax", {scores}), heads});
}

void add_others(Sampler& s) {
  Value* x = s.input(DType::kFloat32, {4, 64});
  Value* integers = s.input(DType::kInt64, {4, 64});
  s.keep("Softmax", {x});
  s.keep("LayerNormalization", {x, s.weights({64})});
  s.keep("ReduceLogSumExp", {s.input(DType::kFloat32, {4096})});
  s.keep("ArgMax", {integers}, {{"axis", int64_t{1}}});
  s.keep("CumSum", {integers, s.constant<int64_t>({1}, {})});
  s.keep("Gather", {x, integers});
  s.keep("Trilu", {x});
  s.keep("Pad", {x, s.constant<int64_t>({1, 1, 1, 1}, {4})});
  s.keep("Resize", {x, nullptr, s.constant<float>({2, 1}, {2})}, {{"mode", "linear"}});

  for (const char* op : {"Abs", "Floor", "Ceil", "Round", "Sqrt", "Exp", "Log", "Erf", "Sin", "Cos",
                         "Softplus", "Gelu", "Tanh", "Sign"}) {
    x = s.add(op, {x});
  }
  x = s.add("Where", {s.add("IsInf", {x}), s.add("Pow", {x, x}), s.add("Mod", {x, x})});
  Value* cast = s.add("Cast", {x}, {{"to", static_cast<int64_t>(DType::kInt64)}});
  s.keep("Max", {s.add("Div", {cast, integers}), s.add("Mod", {cast, integers})});
}

class Nvrtc : public testing::TestWithParam<int> {};

TEST_P(Nvrtc, compiles_every_kernel) {
  void* library = nullptr;
  try {
    library = cuda::open_nvidia_library("nvrtc", {13, 12}, "nvidia-cuda-nvrtc");
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  CompilingHost host(cuda::Compiler(library, GetParam()));
  Sampler sampler;
  add_products(sampler);
  sampler.bind(host, true);
  add_others(sampler);
  sampler.bind(host, false);

  for (const KernelFile& file : kernel_files()) {
    const std::string name(file.name.substr(0, file.name.find('.')));
    if (file.text.find("\nKERNEL(" + name + ")") == std::string_view::npos) continue;
    EXPECT_EQ(host.compiled.erase(name), 1) << name << " was not compiled";
  }
  EXPECT_TRUE(host.compiled.empty());

  try {
    host.build({"broken", "int x = no_such_name;"});
    ADD_FAILURE() << "a broken kernel was built";
  } catch (const Error& error) {
    EXPECT_EQ(error.fault(), Fault::kDevice);
    EXPECT_NE(std::string(error.what()).find("no_such_name"), std::string::npos) << error.what();
  }
}

INSTANTIATE_TEST_SUITE_P(Architectures, Nvrtc, testing::Values(75, 90));

}  // namespace
}  // namespace sprat::gpu
