#include "ops/tokenizers/piece_model.h"

#include <sentencepiece_processor.h>

#include <stdexcept>

namespace sprat::ops::text {
namespace {

void check(const sentencepiece::util::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.error_message());
}

class Processor final : public PieceModel {
 public:
  explicit Processor(std::string_view file) { check(processor_.LoadFromSerializedProto(file)); }

  int32_t first_id() const override { return processor_.bos_id(); }
  int32_t last_id() const override { return processor_.eos_id(); }

  void encode(std::string_view text, Tokens& tokens) const override {
    // A result that is used again keeps its strings, which spares several allocations a piece.
    constexpr size_t kLongestReused = 4096;
    thread_local sentencepiece::ImmutableSentencePieceText reused;
    sentencepiece::ImmutableSentencePieceText fresh;
    sentencepiece::ImmutableSentencePieceText& encoded =
        text.size() <= kLongestReused ? reused : fresh;
    check(processor_.Encode(text, encoded.mutable_proto()));
    for (size_t i = 0; i < encoded.pieces_size(); ++i) {
      const auto piece = encoded.pieces(static_cast<int>(i));
      tokens.push_back({static_cast<int32_t>(piece.id()), piece.begin(), piece.end()});
    }
  }

  std::string decode(const std::vector<int>& ids) const override {
    std::string text;
    check(processor_.Decode(ids, &text));
    return text;
  }

 private:
  sentencepiece::SentencePieceProcessor processor_;
};

}  // namespace

PieceModel* sprat_open_pieces(const char* file, size_t size) { return new Processor({file, size}); }

}  // namespace sprat::ops::text
