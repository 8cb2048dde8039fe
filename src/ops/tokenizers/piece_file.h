#pragma once

#include <memory>
#include <utility>

#include "ops/tokenizers/piece_model.h"

namespace sprat::ops::text {

// A SentencePiece model, with what its library does not tell.
struct PieceFile {
  // Takes the file's bytes, as they are or in Base64. A damaged one is a model error.
  explicit PieceFile(std::string_view file);

  // Use this, and not the model's own, whose ids for unknown characters are past `piece_count`.
  void encode(std::string_view text, Tokens& tokens) const;

  // The ids must be below `piece_count`.
  std::string decode(const std::vector<int>& ids) const;

  std::unique_ptr<const PieceModel> model;
  int32_t piece_count = 0;
  int32_t unknown_id = 0;
  bool has_byte_pieces = false;

  // The control pieces, such as </s>, and the unknown one.
  std::vector<std::pair<std::string, int32_t>> specials;

  // Whether a text's pieces are those of its words, each encoded by itself.
  bool has_separate_words = true;
};

}  // namespace sprat::ops::text
