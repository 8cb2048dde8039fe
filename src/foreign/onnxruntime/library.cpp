#include "foreign/onnxruntime/library.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "core/os.h"
#include "core/packages.h"

namespace sprat::foreign::ort {
namespace {

namespace fs = std::filesystem;

void* open_plug_in() {
  std::string cause;
  void* plug_in = os::open_library(os::own_file().parent_path() / "libsprat_onnxruntime.so", cause);
  void* entry = plug_in != nullptr ? os::find_symbol(plug_in, "sprat_onnxruntime_2") : nullptr;
  if (entry != nullptr) return entry;
  fail(Fault::kDevice,
       "it needs Sprat's plug-in for ONNX Runtime, which is built only where that library's "
       "headers are found ({})",
       plug_in != nullptr ? "the one here is of another version" : cause);
}

// A wheel has the library under its full version, with no shorter link.
std::vector<fs::path> candidates() {
  const std::string named = os::environment("SPRAT_ONNXRUNTIME").value_or("");
  if (!named.empty()) return {named};
  std::vector<fs::path> files;
  for (const fs::path& package : package_folders("onnxruntime")) {
    for (const fs::path& file : entries_of(package / "capi")) {
      if (file.filename().string().starts_with("libonnxruntime.so")) files.push_back(file);
    }
  }
  const std::string prefix = os::environment("CONDA_PREFIX").value_or("");
  if (!prefix.empty()) files.push_back(fs::path(prefix) / "lib" / "libonnxruntime.so.1");
  files.emplace_back("libonnxruntime.so.1");
  return files;
}

void* open_library() {
  // It reads this when it is opened.
  os::set_environment("ORT_DISABLE_TELEMETRY", "1");
  std::string first_cause;
  for (const fs::path& file : candidates()) {
    std::string cause;
    if (void* library = os::open_library(file, cause)) {
      if (void* entry = os::find_symbol(library, "OrtGetApiBase")) return entry;
      cause = fmt::format("{} is another library", file.string());
    }
    if (first_cause.empty()) first_cause = cause;
  }
  fail(Fault::kDevice,
       "cannot open ONNX Runtime ({}); `pip install onnxruntime-gpu` provides it, or name its "
       "library in SPRAT_ONNXRUNTIME",
       first_cause);
}

// From the loader's "libcudnn.so.9: cannot open shared object file"; empty for any other message.
std::string missing_library(std::string_view message) {
  const size_t end = message.rfind(": cannot open shared object file");
  if (end == std::string_view::npos) return {};
  message = message.substr(0, end);
  return std::string(message.substr(message.rfind(' ') + 1));
}

// Once a library is open, the loader finds it by name. False if there is nothing more to try.
bool supply(const std::string& name, std::set<std::string>& tried) {
  if (name.empty() || !tried.insert(name).second) return false;
  std::vector<fs::path> folders = package_folders("tensorrt_libs");
  for (const fs::path& packages : package_folders("nvidia")) {
    for (const fs::path& package : entries_of(packages)) folders.push_back(package / "lib");
  }
  for (const fs::path& folder : folders) {
    if (std::error_code absent; !fs::exists(folder / name, absent)) continue;
    std::string cause;
    do {
      if (os::open_library(folder / name, cause) != nullptr) return true;
    } while (supply(missing_library(cause), tried));
  }
  return false;
}

}  // namespace

const Runtime& open_runtime() {
  static std::mutex mutex;
  static const Runtime* runtime = nullptr;
  const std::lock_guard lock(mutex);
  if (runtime != nullptr) return *runtime;
  const auto entry = reinterpret_cast<decltype(&sprat_onnxruntime_2)>(open_plug_in());
  runtime = through_plug_in(Fault::kDevice, [&] { return entry(open_library()); });
  return *runtime;
}

void start_provider(const Runtime& runtime, const Provider& provider) {
  const std::vector<std::string> built = runtime.providers();
  if (std::find(built.begin(), built.end(), provider.name) == built.end()) {
    fail(Fault::kDevice, "ONNX Runtime {} was built without its {}{}", runtime.version(),
         provider.name,
         provider.name == kCoreMl ? ""
                                  : "; `pip install onnxruntime-gpu` has it, in place of this one");
  }
  for (std::set<std::string> tried;;) {
    try {
      return through_plug_in(Fault::kDevice, [&] { runtime.start(provider); });
    } catch (const Error& error) {
      if (!supply(missing_library(error.what()), tried)) throw;
    }
  }
}

}  // namespace sprat::foreign::ort
