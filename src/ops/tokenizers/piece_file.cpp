// The numbers are those of the fields in sentencepiece_model.proto.
#include "ops/tokenizers/piece_file.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <span>

#include "core/error.h"
#include "core/os.h"
#include "ops/tokenizers/piece_tries.h"
#include "ops/tokenizers/unicode.h"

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
constexpr uint64_t kNormal = 1;
constexpr uint64_t kUnknown = 2;
constexpr uint64_t kControl = 3;
constexpr uint64_t kUserDefined = 4;
constexpr uint64_t kByte = 6;

struct Piece {
  std::string_view text;
  uint64_t type = kNormal;
};

Piece read_piece(pbf_reader message) {
  Piece piece;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1): piece.text = read_bytes(message); break;
      case number_field(3): piece.type = message.get_uint64(); break;
      default: message.skip();
    }
    // The library would take it for another type than this reader does.
    if (piece.type < kNormal || piece.type > kByte) refuse_pieces("a piece is of an unknown type");
  }
  if (piece.text.find('\0') != std::string_view::npos) refuse_pieces("a piece holds a zero byte");
  check_token_length(piece.text);
  return piece;
}

void note_piece(const Piece& piece, PieceFile& file) {
  if (piece.type == kUnknown || piece.type == kControl) {
    file.specials.emplace_back(piece.text, file.piece_count);
  }
  if (piece.type == kUnknown) file.unknown_id = file.piece_count;
  file.has_byte_pieces |= piece.type == kByte;
  file.has_separate_words &= piece.text.find(kWordMark, 1) == std::string_view::npos &&
                             piece.text.find_first_of(" \n") == std::string_view::npos;
  ++file.piece_count;
}

// Of the trainer's settings, only the text that the unknown piece decodes to has any length.
void check_trainer(pbf_reader spec) {
  while (spec.next(44, protozero::pbf_wire_type::length_delimited)) {
    check_token_length(read_bytes(spec));
  }
}

// Returns the file without its samples for a self-test, which add_byte_pieces could fail.
std::string survey(std::string_view bytes, PieceFile& file) {
  std::string kept;
  std::vector<std::string_view> user_pieces;
  bool has_word_mark = false;
  bool has_normaliser = false;
  for (pbf_reader model(bytes.data(), bytes.size()); model.next();) {
    const bool is_self_test = model.tag() == 4;
    switch (model.tag_and_type()) {
      case bytes_field(1): {
        const Piece piece = read_piece(model.get_message());
        note_piece(piece, file);
        has_word_mark |= piece.text == kWordMark;
        if (piece.type == kUserDefined) user_pieces.push_back(piece.text);
        break;
      }
      case bytes_field(2): check_trainer(model.get_message()); break;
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
  if (!has_normaliser) refuse_pieces("it ends before saying how to normalise text");
  check_user_pieces(std::move(user_pieces));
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

// The library is given only valid text and ids, so its failures are the model's.
template <class Work>
auto in_library(const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    refuse_pieces(error.what());
  }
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
    refuse_pieces("it is not valid protobuf");
  }
  if (!has_byte_pieces) add_byte_pieces(bytes);
  model.reset(in_library([&] { return kOpen(bytes.data(), bytes.size()); }));
}

std::string PieceFile::decode(const std::vector<int>& ids) const {
  return in_library([&] { return model->decode(ids); });
}

void PieceFile::encode(std::string_view text, Tokens& tokens) const {
  size_t kept = tokens.size();
  in_library([&] { model->encode(text, tokens); });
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
