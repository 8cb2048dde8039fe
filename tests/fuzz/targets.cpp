// libFuzzer's entry points. FUZZ_READER says how an input is read, and FUZZ_FIXTURES names the
// folder of the files that go with it.
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <list>

#include "exercise.h"
#include "files.h"
#include "inputs.h"
#include "sketch.h"
#include "wrappers.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace sprat::fuzz {
namespace {

namespace fs = std::filesystem;

// In the CPU's time, which a busy machine does not stretch.
constexpr itimerval kLongestInput{.it_value = {.tv_sec = 5}};

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path fixture(std::string_view name) { return fs::path(setting("FUZZ_FIXTURES")) / name; }

void read_model(std::string_view file) { exercise(Source(std::as_bytes(std::span(file)))); }

void read_archive(std::string_view tar) { read_model(gzip_of_tar(tar)); }

void read_relax(std::string_view bytecode) {
  static const cli::Bytes library = cli::read_file(fixture("relax.so"), kMemoryLimit);
  read_model(with_relax_bytecode({library.begin(), library.end()}, bytecode));
}

// The first byte says which of a TVM model's files the rest is.
void read_tvm_part(std::string_view input) {
  constexpr std::array kNames{"model.json", "model.params", "model.meta", "model.so"};
  if (input.size() < 2) return;
  std::list<std::string> paths;
  std::vector<sprat_part> parts;
  parts.reserve(kNames.size());
  for (const char* name : kNames)
    parts.push_back({name, paths.emplace_back(fixture(name)).c_str()});
  sprat_part& part = parts[static_cast<uint8_t>(input[0]) % parts.size()];
  part = {part.name, nullptr, input.data() + 1, input.size() - 1};
  exercise(Source(parts));
}

// The first byte picks a model and the second the ending of its input's file, which is the rest.
void read_input_file(std::string_view input) {
  constexpr std::array kEndings{".npy", ".json", ".csv", ".txt"};
  struct Loaded {
    Source source;
    Model model{source, {.threads = 1, .memory_limit = kMemoryLimit}};
  };
  static const std::vector<Loaded> models = [] {
    std::vector<Loaded> all;
    for (fs::path path; fs::exists(path = fixture(std::to_string(all.size())));) {
      all.push_back({Source(path)});
    }
    return all;
  }();
  if (input.size() < 2) return;
  const Loaded& loaded = models[static_cast<uint8_t>(input[0]) % models.size()];
  fs::path path = fs::temp_directory_path() / std::to_string(getpid());
  path += kEndings[static_cast<uint8_t>(input[1]) % kEndings.size()];
  std::ofstream(path, std::ios::binary) << input.substr(2);
  const cli::Inputs inputs(cli::read_inputs(loaded.source, loaded.model, {.files = {path}}));
  run_once(loaded.model, inputs.entries());
}

// Through the operator, which takes every format, and as the picture for a model's input.
void read_image(std::string_view input) {
  constexpr auto load = [](std::string_view name) {
    return Model(Source(fixture(name)), {.threads = 1, .memory_limit = kMemoryLimit});
  };
  static const Model decoder = load("decoder");
  static const Model viewer = load("viewer");
  const std::string mended = with_png_checksums(input);
  const std::vector<uint8_t> file(mended.begin(), mended.end());
  tolerate_refusal([&] {
    const Value bytes(SPRAT_UINT8, std::vector<int64_t>{std::ssize(file)}, file.data());
    run_once(decoder, std::array{sprat_input{nullptr, bytes}});
  });
  const Value picture = viewer.read_image("x", std::as_bytes(std::span(file)));
  run_once(viewer, std::array{sprat_input{nullptr, picture}});
}

using Reader = void (*)(std::string_view input);

Reader chosen_reader() {
  static const Reader reader =
      std::map<std::string_view, Reader>{
          {"archive", read_archive},   {"image", read_image}, {"input_file", read_input_file},
          {"model", read_model},       {"relax", read_relax}, {"sketch", run_sketch},
          {"tvm_part", read_tvm_part},
      }
          .at(setting("FUZZ_READER"));
  return reader;
}

std::string_view text_of(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

size_t store(const std::string& input, uint8_t* data, size_t most) {
  return input.size() > most ? 0 : input.copy(reinterpret_cast<char*>(data), most);
}

}  // namespace

extern "C" SPRAT_API int LLVMFuzzerInitialize(int* /*count*/, char*** /*words*/) {
  // Sprat maps large tensors itself, where the sanitizer would not see them.
  sprat_set_allocator(std::aligned_alloc, std::free);
  std::signal(SIGVTALRM, [](int) { std::abort(); });
  return 0;
}

extern "C" SPRAT_API int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  setitimer(ITIMER_VIRTUAL, &kLongestInput, nullptr);
  tolerate_refusal([&] { chosen_reader()(text_of(data, size)); });
  const itimerval never{};
  setitimer(ITIMER_VIRTUAL, &never, nullptr);
  return 0;
}

extern "C" SPRAT_API size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most,
                                                    unsigned seed) {
  if (chosen_reader() != run_sketch) return LLVMFuzzerMutate(data, size, most);
  return store(mutate_sketch(text_of(data, size), seed), data, most);
}

// libFuzzer picks this as often as a mutation, though most chains do not fit together.
extern "C" SPRAT_API size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,
                                                      const uint8_t* second, size_t second_size,
                                                      uint8_t* data, size_t most, unsigned seed) {
  if (chosen_reader() != run_sketch || seed % 16 != 0) return 0;
  return store(chain_sketches(text_of(first, first_size), text_of(second, second_size), seed / 16),
               data, most);
}

}  // namespace sprat::fuzz
