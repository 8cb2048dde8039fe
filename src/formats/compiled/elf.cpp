#include "formats/compiled/elf.h"

#include <elf.h>

#include "formats/compiled/cursor.h"

namespace sprat::compiled {
namespace {

#if defined(__x86_64__)
constexpr uint16_t kOwnMachine = EM_X86_64;
#else
constexpr uint16_t kOwnMachine = EM_AARCH64;
#endif

std::string machine_name(uint16_t machine) {
  switch (machine) {
    case EM_X86_64: return "x86-64";
    case EM_AARCH64: return "aarch64";
    case EM_386: return "32-bit x86";
    case EM_ARM: return "32-bit Arm";
    case EM_RISCV: return "RISC-V";
    case EM_PPC64: return "POWER";
    case EM_QDSP6: return "the Hexagon DSP";
    default: return fmt::format("ELF machine {}", machine);
  }
}

Cursor at(std::string_view bytes, uint64_t offset) {
  Cursor cursor(bytes);
  cursor.take(offset);
  return cursor;
}

std::string_view contents(std::string_view bytes, const Elf64_Shdr& section) {
  return at(bytes, section.sh_offset).take(section.sh_type == SHT_NOBITS ? 0 : section.sh_size);
}

}  // namespace

Elf::Elf(std::string_view bytes) {
  if (!bytes.starts_with(kElfMagic)) {
    fail(Fault::kModel, "it is {}", bytes.empty() ? "empty" : "not a shared library for Linux");
  }
  const auto header = Cursor(bytes).read<Elf64_Ehdr>();
  const bool is_readable =
      header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB;
  if (header.e_machine != kOwnMachine || !is_readable) {
    mismatch_ = fmt::format("a library for the architecture {}, where this machine is {}",
                            machine_name(header.e_machine), machine_name(kOwnMachine));
  }
  if (!is_readable) return;
  if (header.e_type != ET_DYN) fail(Fault::kModel, "it is an ELF file, but not a shared library");
  // The loader maps segments without looking at the file's size, and crashes past its end.
  for (const Elf64_Phdr& segment : at(bytes, header.e_phoff).read<Elf64_Phdr>(header.e_phnum)) {
    at(bytes, segment.p_offset).take(segment.p_filesz);
  }
  read_symbols(bytes);
}

void Elf::read_symbols(std::string_view bytes) {
  const auto header = Cursor(bytes).read<Elf64_Ehdr>();
  const auto sections = at(bytes, header.e_shoff).read<Elf64_Shdr>(header.e_shnum);
  const auto table = std::find_if(sections.begin(), sections.end(), [](const Elf64_Shdr& section) {
    return section.sh_type == SHT_DYNSYM;
  });
  if (table == sections.end() || table->sh_link >= sections.size()) {
    fail(Fault::kModel, "it has no table of symbols");
  }
  constexpr size_t kLongestName = 1024;  // Keeps names that never end from taking quadratic time.
  const std::string_view names = contents(bytes, sections[table->sh_link]);
  const std::string_view entries = contents(bytes, *table);
  for (const Elf64_Sym& symbol :
       Cursor(entries).read<Elf64_Sym>(entries.size() / sizeof(Elf64_Sym))) {
    std::string_view name =
        names.substr(std::min<size_t>(symbol.st_name, names.size()), kLongestName);
    name = name.substr(0, name.find('\0'));
    if (symbol.st_shndx == SHN_UNDEF) {
      imports_.push_back(name);
    } else if (symbol.st_shndx < sections.size()) {
      const Elf64_Shdr& home = sections[symbol.st_shndx];
      const std::string_view all = contents(bytes, home);
      exports_[name] =
          all.substr(std::min(symbol.st_value - home.sh_addr, all.size()), symbol.st_size);
    }
  }
}

bool Elf::exports_prefix(std::string_view prefix) const {
  const auto next = exports_.lower_bound(prefix);
  return next != exports_.end() && next->first.starts_with(prefix);
}

std::string_view Elf::constant(std::string_view name) const {
  const auto found = exports_.find(name);
  return found != exports_.end() ? found->second : std::string_view();
}

}  // namespace sprat::compiled
