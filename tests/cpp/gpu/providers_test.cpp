// What TensorRT and Core ML are told, as data. The keys are those of ONNX Runtime's headers.
#include "runtime/providers.h"

#include <gmock/gmock.h>

#include <fstream>

#include "api/sample.h"
#include "core/os.h"
#include "core/packages.h"
#include "foreign/onnxruntime/library.h"
#include "gpu/engine_folder.h"
#include "runtime/hand_over.h"

namespace sprat {
namespace {

namespace fs = std::filesystem;
namespace ort = foreign::ort;
using Settings = std::map<std::string, std::string>;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Spec input(std::string name, std::vector<AxisSpec> axes) {
  return {std::move(name), ValueKind::kTensor, DType::kFloat32, std::move(axes)};
}

const AxisSpec kBatch{{}, "batch", SizeRange{1, 4, 8}};

TEST(Providers, shapes_become_tensorrts_profile) {
  const std::vector<Spec> inputs{input("a", {kBatch, {3}, {{}, {}, SizeRange{32, 320, 640}}}),
                                 input("fixed", {{2}}), input("b", {kBatch})};
  const std::vector<ort::Provider> providers = choose_providers(
      {.kind = "tensorrt", .index = 1, .cache = "cache"}, {.inputs = inputs, .folder = "/engines"});
  ASSERT_EQ(providers.size(), 2);
  EXPECT_EQ(providers[0].name, "TensorrtExecutionProvider");
  EXPECT_EQ(providers[0].settings, (Settings{{"device_id", "1"},
                                             {"trt_fp16_enable", "0"},
                                             {"trt_int8_enable", "0"},
                                             {"trt_engine_cache_enable", "1"},
                                             {"trt_engine_cache_path", "/engines"},
                                             {"trt_profile_min_shapes", "a:1x3x32,b:1"},
                                             {"trt_profile_opt_shapes", "a:4x3x320,b:4"},
                                             {"trt_profile_max_shapes", "a:8x3x640,b:8"}}));
  EXPECT_EQ(
      providers[1].settings,
      (Settings{{"device_id", "1"}, {"use_tf32", "0"}, {"cudnn_conv_algo_search", "HEURISTIC"}}));
}

TEST(Providers, an_axis_with_no_range_is_named) {
  const std::vector<Spec> inputs{input("ids", {kBatch, {{}, "length"}})};
  EXPECT_THAT([&] { choose_providers({"tensorrt"}, {inputs}); },
              ThrowsMessage<Error>(HasSubstr("axis 1 of input \"ids\", which is [1..8, length]")));
}

TEST(Providers, precision_becomes_tensorrts_flags) {
  const auto flags = [](const char* precision, const ProviderFacts& facts) {
    Settings settings = choose_providers({"tensorrt", 0, precision}, facts).front().settings;
    return settings["trt_fp16_enable"] + settings["trt_int8_enable"] +
           settings["trt_int8_use_native_calibration_table"] +
           settings["trt_int8_calibration_table_name"];
  };
  EXPECT_EQ(flags("fp32", {.is_quantised = true}), "00");
  EXPECT_EQ(flags("fp16", {.calibration = "TRT-10"}), "10");
  EXPECT_EQ(flags("int8", {}), "10");
  EXPECT_EQ(flags("int8", {.is_quantised = true}), "11");
  EXPECT_EQ(flags("int8", {.calibration = "TRT-10"}), "111calibration");
  EXPECT_EQ(flags("int8", {.calibration = "a flat buffer"}), "110calibration");
}

TEST(Providers, a_precision_that_is_not_applied_is_reported) {
  EXPECT_EQ(why_not_precision({"tensorrt", 0, "fp16"}, {}, true), "");
  EXPECT_EQ(why_not_precision({"tensorrt", 0, "int8"}, {.is_quantised = true}, true), "");
  EXPECT_THAT(why_not_precision({"tensorrt", 0, "int8"}, {}, true), HasSubstr("calibration"));
  EXPECT_THAT(why_not_precision({"tensorrt", 0, "fp16"}, {}, false), HasSubstr("version 11"));
  EXPECT_THAT(why_not_precision({"coreml", 0, "fp16"}, {}, true), HasSubstr("its own types"));
}

TEST(Providers, core_ml_gets_a_program_and_a_folder_only_if_there_is_a_cache) {
  Settings expected{{"ModelFormat", "MLProgram"}, {"MLComputeUnits", "ALL"}};
  EXPECT_EQ(choose_providers({"coreml"}, {.folder = "/engines"}).at(0).settings, expected);
  expected["ModelCacheDirectory"] = "/engines";
  EXPECT_EQ(
      choose_providers({.kind = "coreml", .cache = "cache"}, {.folder = "/engines"}).at(0).settings,
      expected);
}

TEST(Providers, nodes_that_run_elsewhere_are_listed_and_all_of_them_is_an_error) {
  std::vector<ort::Assignment> nodes{{"nms", "NonMaxSuppression", "CPUExecutionProvider"},
                                     {"scan", "CumSum", "CUDAExecutionProvider"}};
  EXPECT_THAT([&] { nodes_elsewhere("tensorrt", nodes); },
              ThrowsMessage<Error>(HasSubstr("none of")));
  nodes.push_back({"conv", "Conv", "TensorrtExecutionProvider"});
  const std::vector<gpu::Fallback> listed = nodes_elsewhere("tensorrt", nodes);
  ASSERT_EQ(listed.size(), 2);
  EXPECT_EQ(listed[0].kind + listed[0].name, "nodenms (NonMaxSuppression)");
  EXPECT_THAT(listed[1].reason, HasSubstr("CUDAExecutionProvider"));
}

// Stands in for ONNX Runtime with TensorRT, which needs a GPU. Like that, it names its engine
// without regard to weights or shapes, and takes whatever it finds under the name.
class EngineBuilder : public ort::Runtime {
 public:
  std::string version() const override { return "1.24.0"; }
  std::vector<std::string> providers() const override { return {std::string(ort::kTensorRt)}; }

  void start(const ort::Provider& /*provider*/) const override {
    std::string ignored;
    if (os::open_library(needs, ignored, os::Linking::kIfOpen) != nullptr) return;
    throw std::runtime_error("Failed with error: " + needs +
                             ": cannot open shared object file: No");
  }

  std::unique_ptr<ort::Session> open(const ort::SessionPlan& plan) const override {
    const fs::path engine =
        fs::path(plan.providers[0].settings.at("trt_engine_cache_path")) / "a/sm80";
    std::string found;
    std::ifstream(engine) >> found;
    if (!found.empty() && found != format)
      throw std::runtime_error("cannot deserialise the engine");
    if (found.empty()) {
      ++builds;
      fs::create_directories(engine.parent_path());
      std::ofstream(engine) << format;
    }
    last_folder = engine.parent_path().parent_path();
    return std::make_unique<Idle>();
  }

  std::string format = "ten";
  std::string needs;
  mutable int builds = 0;
  mutable fs::path last_folder;

 private:
  struct Idle : ort::Session {
    std::vector<ort::Output> outputs() const override { return {{"y", 1}}; }
    std::vector<ort::Assignment> assignments() const override { return {}; }
    void run(std::span<const ort::Elements> /*inputs*/,
             const std::function<void(const ort::Elements&)>& /*take*/,
             const std::function<void()>& /*poll*/) const override {}
  };
};

class Engines : public testing::Test {
 protected:
  struct Load {
    float weight = 1;
    int64_t most = 8;
    std::string precision = "fp32";
  };

  // Whether it built an engine.
  bool builds(const Load& load) {
    SampleGraph graph;
    graph.weight("w", {1}, load.weight);
    graph.node("Mul", {"x", "w"}, "y");
    graph.input("x", {"n"});
    graph.output("y", {"n"});
    const std::string bytes = graph.model();
    ModelOptions options{.threads = 1, .shapes = {{"x", {SizeRange{1, 2, load.most}}}}};
    options.placement.provider = {"tensorrt", 0, load.precision, cache};
    const int before = runtime.builds;
    hand_over(*open_source(std::as_bytes(std::span(bytes)), {}), runtime, Allocator(1 << 20),
              options);
    placement = options.placement.choices;
    return runtime.builds > before;
  }

  EngineBuilder runtime;
  gpu::EngineFolder scratch;
  fs::path cache = scratch.path();
  std::vector<gpu::Fallback> placement;
};

TEST_F(Engines, are_kept_apart_by_weights_shapes_and_precision) {
  for (const bool is_first : {true, false}) {
    EXPECT_EQ(builds({}), is_first);
    EXPECT_EQ(builds({.weight = 2}), is_first);
    EXPECT_EQ(builds({.most = 9}), is_first);
    EXPECT_EQ(builds({.precision = "fp16"}), is_first);
  }
  EXPECT_FALSE(fs::exists(runtime.last_folder));
  EXPECT_EQ(os::environment("NVIDIA_TF32_OVERRIDE"), "0");
}

TEST_F(Engines, are_rebuilt_if_damaged_deleted_or_refused) {
  builds({});
  const fs::path entry = entries_of(cache / "engines").at(0);
  fs::resize_file(entry, fs::file_size(entry) - 1);
  EXPECT_TRUE(builds({}));
  fs::remove_all(cache / "engines");
  EXPECT_TRUE(builds({}));
  runtime.format = "eleven";
  EXPECT_TRUE(builds({}));
  EXPECT_FALSE(builds({}));
}

TEST_F(Engines, are_built_each_time_without_a_cache_and_one_that_cannot_be_written_is_reported) {
  std::ofstream(cache /= "a file") << "in the way";
  builds({});
  EXPECT_THAT(placement, ElementsAre(testing::Field(&gpu::Fallback::kind, "cache")));
  cache.clear();
  EXPECT_TRUE(builds({}) && builds({}));
  EXPECT_TRUE(placement.empty());
}

TEST_F(Engines, a_library_that_the_loader_misses_is_found_among_pips_packages) {
  runtime.needs = fs::path(SPRAT_SPARE_LIBRARY).filename();
  const auto start = [&] { ort::start_provider(runtime, {ort::kTensorRt}); };
  EXPECT_THAT(start, ThrowsMessage<Error>(HasSubstr(runtime.needs + ": cannot open")));
  fs::create_directories(cache / "nvidia/cudnn/lib");
  fs::copy(SPRAT_SPARE_LIBRARY, cache / "nvidia/cudnn/lib");
  add_package_folder(cache / "nvidia");
  EXPECT_NO_THROW(start());
}

}  // namespace
}  // namespace sprat
