// The numbers are those of the fields in sentencepiece_model.proto.
#include "ops/tokenizers/piece_file.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <span>

#include "core/error.h"
#include "core/os.h"

namespace sprat::ops::text {
namespace {

using protozero::pbf_reader;

constexpr uint32_t bytes_field(uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::length_delimited);
}

constexpr uint32_t number_field(uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::varint);
}

std::string_view read_bytes(pbf_reader& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

[[noreturn]] void refuse(std::string_view cause) {
  fail(Fault::kModel, "its SentencePiece model is damaged, or is none: {}", cause);
}

// Empty if the text is not Base64, as no model's own bytes are.
std::string from_base64(std::string_view text) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  uint32_t bits = 0;
  int count = 0;
  for (const char character : text) {
    if (character == '=' || character == '\n' || character == '\r') continue;
    const size_t digit = kDigits.find(character);
    if (digit == std::string_view::npos) return {};
    bits = bits << 6 | digit;
    if ((count += 6) >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

// The rules are the size of a double-array trie, the trie, and the strings that it points to. The
// library follows its links unchecked.
void check_rules(std::string_view rules) {
  constexpr uint32_t kLeaf = 1U << 31;
  constexpr size_t kBlockBytes = 256 * sizeof(uint32_t);
  if (rules.empty()) return;
  uint32_t size = 0;
  rules.remove_prefix(rules.copy(reinterpret_cast<char*>(&size), sizeof(size)));
  bool is_sound =
      size > 0 && size % kBlockBytes == 0 && size < rules.size() && rules.back() == '\0';
  std::vector<uint32_t> units(is_sound ? size / sizeof(uint32_t) : 0);
  rules.remove_prefix(rules.copy(reinterpret_cast<char*>(units.data()), is_sound ? size : 0));
  for (size_t i = 0; is_sound && i < units.size(); ++i) {
    const uint32_t unit = units[i];
    if (i > 0 && (unit & kLeaf) != 0) continue;
    const size_t children = i ^ ((unit >> 10) << ((unit & 0x200) >> 6));
    const bool ends_a_rule = (unit & 0x100) != 0;
    is_sound =
        children < units.size() && (!ends_a_rule || (units[children] & ~kLeaf) < rules.size());
  }
  if (!is_sound) refuse("its rules for normalising text point outside themselves");
}

// Whether spaces only part words: any run of them is one mark in front of a word, and no rule or
// piece looks across it.
bool read_normaliser(pbf_reader spec) {
  bool is_usual = false;
  bool has_usual_spaces = true;
  while (spec.next()) {
    switch (spec.tag_and_type()) {
      case bytes_field(1): is_usual = read_bytes(spec).starts_with("nmt_nfkc"); break;
      case bytes_field(2): check_rules(read_bytes(spec)); break;
      case number_field(3):
      case number_field(4):
      case number_field(5): has_usual_spaces &= spec.get_uint64() != 0; break;
      default: spec.skip();
    }
  }
  return is_usual && has_usual_spaces;
}

constexpr std::string_view kWordMark = "▁";

// Types of piece.
constexpr uint64_t kUnknown = 2;
constexpr uint64_t kControl = 3;
constexpr uint64_t kByte = 6;

// Returns its text.
std::string_view read_piece(pbf_reader piece, PieceFile& file) {
  std::string_view text;
  uint64_t type = 0;
  while (piece.next()) {
    switch (piece.tag_and_type()) {
      case bytes_field(1): text = read_bytes(piece); break;
      case number_field(3): type = piece.get_uint64(); break;
      default: piece.skip();
    }
  }
  if (text.find('\0') != std::string_view::npos) refuse("a piece holds a zero byte");
  if (type == kUnknown || type == kControl) file.specials.emplace_back(text, file.piece_count);
  if (type == kUnknown) file.unknown_id = file.piece_count;
  file.has_byte_pieces |= type == kByte;
  ++file.piece_count;
  return text;
}

// Returns the file without its samples for a self-test, which add_byte_pieces could fail.
std::string survey(std::string_view bytes, PieceFile& file) {
  std::string kept;
  bool has_word_mark = false;
  bool has_normaliser = false;
  for (pbf_reader model(bytes.data(), bytes.size()); model.next();) {
    const bool is_self_test = model.tag() == 4;
    switch (model.tag_and_type()) {
      case bytes_field(1): {
        const std::string_view piece = read_piece(model.get_message(), file);
        has_word_mark |= piece == kWordMark;
        file.has_separate_words &= piece.find(kWordMark, 1) == std::string_view::npos &&
                                   piece.find_first_of(" \n") == std::string_view::npos;
        break;
      }
      case bytes_field(3):
        has_normaliser = true;
        file.has_separate_words &= read_normaliser(model.get_message());
        break;
      case bytes_field(5): read_normaliser(model.get_message()); break;
      default: model.skip();
    }
    const size_t length = bytes.size() - model.length();
    if (!is_self_test) kept += bytes.substr(0, length);
    bytes.remove_prefix(length);
  }
  // A file that is cut off between two pieces is valid otherwise.
  if (!has_normaliser) refuse("it ends before saying how to normalise text");
  file.has_separate_words &= has_word_mark;
  return kept;
}

// The library takes quadratic time to join a run of unknown characters into one piece. With these
// pieces it spells the run in bytes instead, and PieceFile::encode joins those.
void add_byte_pieces(std::string& file) {
  using protozero::pbf_writer;
  pbf_writer model(file);
  for (int byte = 0; byte <= UINT8_MAX; ++byte) {
    pbf_writer piece(model, 1);
    piece.add_string(1, fmt::format("<0x{:02X}>", byte));
    piece.add_uint64(3, kByte);
  }
  pbf_writer(model, 2).add_bool(35, true);
}

decltype(&sprat_open_pieces) open_library() {
  std::string cause;
  void* library =
      os::open_library(os::own_file().replace_filename("libsprat_sentencepiece.so"), cause);
  if (library == nullptr) {
    fail(Fault::kModel, "it needs SentencePiece (Debian's package libsentencepiece0): {}", cause);
  }
  return reinterpret_cast<decltype(&sprat_open_pieces)>(
      os::find_symbol(library, "sprat_open_pieces"));
}

}  // namespace

PieceFile::PieceFile(std::string_view file) {
  static const auto kOpen = open_library();
  const std::string decoded = from_base64(file);
  if (!decoded.empty()) file = decoded;
  std::string bytes;
  try {
    bytes = survey(file, *this);
  } catch (const protozero::exception&) {
    refuse("it is not valid protobuf");
  }
  if (!has_byte_pieces) add_byte_pieces(bytes);
  try {
    model.reset(kOpen(bytes.data(), bytes.size()));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    refuse(error.what());
  }
}

void PieceFile::encode(std::string_view text, Tokens& tokens) const {
  size_t kept = tokens.size();
  model->encode(text, tokens);
  bool is_in_run = false;
  for (const Token token : std::span(tokens).subspan(kept)) {
    const bool is_unknown = token.id >= piece_count;
    if (!is_unknown || !is_in_run)
      tokens[kept++] = {is_unknown ? unknown_id : token.id, token.begin};
    tokens[kept - 1].end = token.end;
    is_in_run = is_unknown;
  }
  tokens.resize(kept);
}

}  // namespace sprat::ops::text
