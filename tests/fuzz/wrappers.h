// What lies round a format, made afresh for each input. Mutations would only break it.
#pragma once

#include <string>
#include <string_view>

namespace sprat::fuzz {

// With the checksums of its headers put right.
std::string gzip_of_tar(std::string_view tar);

// A PNG file with the checksums of its chunks put right. Any other file is unchanged.
std::string with_png_checksums(std::string_view file);

// `library` exports TVM's list of modules, filled with the letter R. It gets the one module.
std::string with_relax_bytecode(std::string library, std::string_view bytecode);

}  // namespace sprat::fuzz
