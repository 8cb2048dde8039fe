#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace sprat::compiled {

inline constexpr std::string_view kElfMagic = "\177ELF";

// What a shared library says of itself, read without running any of it.
class Elf {
 public:
  // The bytes must outlive it. A model error if they are not a whole shared library.
  explicit Elf(std::string_view bytes);

  // Why this machine cannot run it; empty if it can. The symbols may then be missing too.
  const std::string& mismatch() const { return mismatch_; }

  bool exports(std::string_view name) const { return exports_.contains(name); }
  bool exports_prefix(std::string_view prefix) const;

  // The bytes of an exported constant; empty if there is none.
  std::string_view constant(std::string_view name) const;

  const std::vector<std::string_view>& imports() const { return imports_; }

 private:
  void read_symbols(std::string_view bytes);

  std::string mismatch_;
  std::map<std::string_view, std::string_view> exports_;
  std::vector<std::string_view> imports_;
};

}  // namespace sprat::compiled
