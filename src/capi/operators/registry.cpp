// The process's registered operators, and plug-ins of them.
#include "capi/operators/registry.h"

#include <map>

#include "capi/boundary.h"
#include "capi/operators/user_operator.h"
#include "core/mutex.h"
#include "core/os.h"
#include "ops/extensions/domains.h"
#include "ops/extensions/hash.h"
#include "ops/table.h"

namespace sprat::capi {
namespace {

using Key = std::pair<std::string, std::string>;
using Registered = std::map<Key, std::shared_ptr<const UserOperator>>;

struct Snapshot {
  Registered registered;
  OperatorTable table;
};

struct Registry {
  ForkSafeMutex mutex;
  Registered registered;
  std::weak_ptr<const Snapshot> latest;
};

// Never destroyed: at exit, the runtime that a user's destructor needs may be gone.
Registry& registry() {
  static auto* const kRegistry = new Registry;
  return *kRegistry;
}

std::string read_domain(const char* domain) {
  if (domain == nullptr) return std::string(ops::kContribDomain);
  return domain == std::string_view("ai.onnx") ? "" : domain;
}

// Readers and rewrites count on what the standard operators do.
void expect_replaceable(std::string_view domain, std::string_view name) {
  if (domain == ops::kContribDomain || domain == ops::kExtensionsDomain) return;
  const bool is_read_as_another = domain.empty() && (name == "Constant" || name == "Upsample");
  if (domain == kFusedDomain || is_read_as_another || builtin_operators().find(domain, name)) {
    fail(Fault::kUsage, "operator \"{}\" of domain \"{}\" is Sprat's own, and cannot be replaced",
         name, domain.empty() ? "ai.onnx" : domain);
  }
}

// Null removes. The former operator is freed outside the lock, since that runs a user's code.
void replace(const Key& key, std::shared_ptr<const UserOperator> op) {
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  all.registered[key].swap(op);
  if (!all.registered[key]) all.registered.erase(key);
  all.latest.reset();
}

void load_plugin(const std::filesystem::path& given) {
  std::error_code unknown;
  if (std::filesystem::equivalent(given, os::own_file(), unknown)) return;
  // This makes the plug-in call this copy of Sprat, whichever it was linked with.
  std::string cause;
  os::open_library(os::own_file(), cause, os::Linking::kShared);
  // A bare name would be looked for in the system's folders.
  void* library = os::open_library("." / given, cause, os::Linking::kNow);
  if (library == nullptr) fail(Fault::kModel, "it cannot be opened: {}", cause);
  void* entry = os::find_symbol(library, "sprat_plugin_init");
  if (entry == nullptr && os::find_symbol(library, "RegisterCustomOps") != nullptr) {
    fail(Fault::kModel, "it is for ONNX Runtime; Sprat's plug-ins define sprat_plugin_init");
  }
  if (entry == nullptr) fail(Fault::kModel, "it does not define sprat_plugin_init");
  call_user(reinterpret_cast<decltype(&sprat_plugin_init)>(entry));
}

}  // namespace

std::shared_ptr<const OperatorTable> current_operators() {
  const OperatorTable& own = builtin_operators();
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  if (all.registered.empty()) return {std::shared_ptr<void>(), &own};
  std::shared_ptr<const Snapshot> snapshot = all.latest.lock();
  if (!snapshot) {
    const auto made = std::make_shared<Snapshot>(Snapshot{all.registered, own});
    for (const auto& [key, op] : made->registered) {
      made->table.add({static_cast<const Operator*>(op.get()), 1});
    }
    all.latest = snapshot = made;
  }
  return {snapshot, &snapshot->table};
}

}  // namespace sprat::capi

namespace capi = sprat::capi;

sprat_status sprat_operator_register(const sprat_operator* definition) {
  return capi::guarded([&] {
    const sprat_operator given = capi::read_options(&capi::required(definition, "definition"));
    capi::UserData user_data = capi::own(given.user_data, given.free_user_data);
    const capi::Key key{capi::read_domain(given.domain), &capi::required(given.name, "name")};
    capi::expect_replaceable(key.first, key.second);
    capi::replace(key,
                  std::make_shared<capi::UserOperator>(given, key.first, std::move(user_data)));
  });
}

sprat_status sprat_operator_unregister(const char* domain, const char* name) {
  return capi::guarded([&] {
    capi::replace({capi::read_domain(domain), &capi::required(name, "name")}, nullptr);
  });
}

sprat_status sprat_operators_load(const char* path) {
  return capi::guarded([&] {
    capi::required(path, "path");
    try {
      capi::load_plugin(path);
    } catch (const sprat::Error& error) {
      sprat::fail(error.fault(), "plug-in \"{}\": {}", path, error.what());
    }
  });
}

uint64_t sprat_string_hash(sprat_string text, int32_t fast) {
  return sprat::ops::hash_text({text.data, text.size}, fast != 0);
}
