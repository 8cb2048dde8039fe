// What Sprat needs of SentencePiece. src/sentencepiece provides it, as a library of its own that is
// opened when a model first needs it, so that other programs neither load nor need SentencePiece.
#pragma once

#include <string>
#include <string_view>

#include "ops/tokenizers/token.h"

namespace sprat::ops::text {

// A failure is a std::exception. Thread-safe.
class PieceModel {
 public:
  virtual ~PieceModel() = default;

  // Negative if the model has none.
  virtual int32_t first_id() const = 0;
  virtual int32_t last_id() const = 0;

  virtual void encode(std::string_view text, Tokens& tokens) const = 0;
  virtual std::string decode(const std::vector<int>& ids) const = 0;
};

// A new model, from the bytes of its file.
extern "C" __attribute__((visibility("default"))) PieceModel* sprat_open_pieces(const char* file,
                                                                                size_t size);

}  // namespace sprat::ops::text
