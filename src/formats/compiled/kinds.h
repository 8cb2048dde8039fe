// The kinds of compiled model, each as far as its files describe it.
#pragma once

#include "foreign/entry_point.h"
#include "formats/compiled/compiled.h"
#include "formats/compiled/elf.h"
#include "formats/compiled/meta.h"

namespace sprat::compiled {

// All outlive the Reading that is made of them.
struct Material {
  const Files& files;
  const Elf& library;
  const Meta& meta;
  const SourceOptions& options;

  std::span<const std::byte> code() const { return std::as_bytes(std::span(files.library.view())); }
};

// The model, and then any further outputs that can be asked for.
using EntryPoints = std::vector<foreign::EntryPoint>;

struct Reading {
  Description description;  // Less the inputs and outputs, and all that the .meta file adds.
  std::optional<foreign::Signature> signature = {};  // Empty if only the opened library gives it.
  std::string device = "cpu";                        // The kind that the library was built for.

  // Runs the library's code. It may be null if something is unsupported.
  std::function<EntryPoints(std::string_view device, const Allocator& allocator)> open = nullptr;
};

// Each is empty for a library of another kind.
std::optional<Reading> read_hexagon(const Material& material);
std::optional<Reading> read_relax(const Material& material);
std::optional<Reading> read_tvm_before_ffi(const Material& material);
std::optional<Reading> read_treelite(const Material& material);

}  // namespace sprat::compiled
