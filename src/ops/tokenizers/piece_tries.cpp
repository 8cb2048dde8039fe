#include "ops/tokenizers/piece_tries.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "core/error.h"

namespace sprat::ops::text {
namespace {

// The sizes of the library's arrays, in normalizer.h and normalizer.cc.
constexpr size_t kMostMatchingRules = 32;
constexpr size_t kMostMatchingPieces = 64;

// Bytes on either side of a rule. Unicode's own have at most 33.
constexpr size_t kLongestRule = 256;

[[noreturn]] void refuse_rules() {
  refuse_pieces("its rules for normalising text point outside themselves");
}

void check_rule_length(size_t bytes) {
  if (bytes <= kLongestRule) return;
  fail(Fault::kLimit, "a rule for normalising text is longer than {} bytes", kLongestRule);
}

// A double array, as darts-clone writes it. A node is a base: its child for a byte is the unit at
// base ^ byte, if that unit has the byte as its label, and its value is the unit at the base.
class RuleTrie {
 public:
  RuleTrie(std::string_view trie, std::string_view strings)
      : units_(trie.size() / sizeof(uint32_t)),
        strings_(strings),
        first_child_(units_.size(), kNone),
        next_sibling_(units_.size()),
        reaches_(units_.size()) {
    trie.copy(reinterpret_cast<char*>(units_.data()), trie.size());
    for (uint32_t unit = 0; unit < units_.size(); ++unit) {
      if ((units_[unit] & kIsValue) != 0) continue;
      next_sibling_[unit] = std::exchange(first_child_[unit ^ (units_[unit] & 0xff)], unit);
    }
  }

  void check() {
    if (reach_of(base_of(0), 0).rules > kMostMatchingRules) {
      fail(Fault::kLimit, "more than {} of its rules for normalising text can match at one place",
           kMostMatchingRules);
    }
  }

 private:
  static constexpr uint32_t kIsValue = 1U << 31;
  static constexpr uint32_t kEndsRule = 1U << 8;
  static constexpr uint32_t kNone = UINT32_MAX;

  // The most that lie on one path from a node.
  struct Reach {
    uint16_t bytes = 0;
    uint16_t rules = 0;
  };

  uint32_t base_of(uint32_t unit) const {
    const uint32_t base = unit ^ ((units_[unit] >> 10) << ((units_[unit] & 0x200) >> 6));
    if (base >= units_.size()) refuse_rules();
    return base;
  }

  // Rules that end alike share nodes. A cycle is a rule that is too long.
  Reach reach_of(uint32_t base, size_t depth) {
    std::optional<Reach>& known = reaches_[base];
    check_rule_length(depth + known.value_or(Reach()).bytes);
    if (known) return *known;
    Reach reach;
    for (uint32_t unit = first_child_[base]; unit != kNone; unit = next_sibling_[unit]) {
      const uint32_t child = base_of(unit);
      const bool ends_rule = (units_[unit] & kEndsRule) != 0;
      if (ends_rule) check_string(units_[child] & ~kIsValue);
      const Reach below = reach_of(child, depth + 1);
      reach.bytes = std::max<uint16_t>(reach.bytes, below.bytes + 1);
      reach.rules = std::max<uint16_t>(reach.rules, below.rules + (ends_rule ? 1 : 0));
    }
    known = reach;
    return reach;
  }

  void check_string(size_t start) const {
    if (start >= strings_.size()) refuse_rules();
    check_rule_length(strings_.find('\0', start) - start);
  }

  std::vector<uint32_t> units_;
  std::string_view strings_;
  std::vector<uint32_t> first_child_;
  std::vector<uint32_t> next_sibling_;
  std::vector<std::optional<Reach>> reaches_;
};

}  // namespace

void refuse_pieces(std::string_view cause) {
  fail(Fault::kModel, "its SentencePiece model is damaged, or is none: {}", cause);
}

// The size of the trie, the trie in whole blocks, and the strings that its values point to.
void check_rules(std::string_view rules) {
  constexpr size_t kBlockBytes = 256 * sizeof(uint32_t);
  if (rules.empty()) return;
  uint32_t size = 0;
  rules.remove_prefix(rules.copy(reinterpret_cast<char*>(&size), sizeof(size)));
  if (size == 0 || size % kBlockBytes != 0 || size >= rules.size() || rules.back() != '\0') {
    refuse_rules();
  }
  RuleTrie(rules.substr(0, size), rules.substr(size)).check();
}

void check_user_pieces(std::vector<std::string_view> pieces) {
  std::sort(pieces.begin(), pieces.end());
  std::vector<std::string_view> starts;  // Those that the piece in hand starts with.
  for (const std::string_view piece : pieces) {
    while (!starts.empty() && !piece.starts_with(starts.back())) starts.pop_back();
    starts.push_back(piece);
    if (starts.size() <= kMostMatchingPieces) continue;
    fail(Fault::kLimit, "more than {} of its user-defined pieces can match at one place",
         kMostMatchingPieces);
  }
}

}  // namespace sprat::ops::text
