#include "ops/tokenizers/word_cache.h"

#include <functional>

namespace sprat::ops::text {

// A megabyte, which is made when a thread first needs it.
constexpr size_t kEntries = 1 << 14;

WordCaches::Lease::Lease(const WordCaches& caches) {
  for (Cache& cache : caches.caches_) {
    if (cache.is_leased.test_and_set(std::memory_order_acquire)) continue;
    cache_ = &cache;
    break;
  }
}

WordCaches::Lease::~Lease() {
  if (cache_ != nullptr) cache_->is_leased.clear(std::memory_order_release);
}

WordCaches::Entry* WordCaches::Lease::entry_for(std::string_view word) {
  if (cache_ == nullptr || word.size() > sizeof(Entry::word)) return nullptr;
  if (cache_->entries.empty()) cache_->entries.resize(kEntries);
  return &cache_->entries[std::hash<std::string_view>()(word) % kEntries];
}

bool WordCaches::Entry::recall(std::string_view wanted, Tokens& tokens) const {
  if (wanted != std::string_view(word.data(), length)) return false;
  for (size_t i = 0; i < count; ++i) tokens.push_back({ids[i], bounds[i], bounds[i + 1]});
  return true;
}

void WordCaches::Entry::remember(std::string_view given, std::span<const Token> tokens) {
  if (tokens.size() > ids.size()) return;
  length = given.copy(word.data(), word.size());
  count = tokens.size();
  for (size_t i = 0; i < count; ++i) {
    ids[i] = tokens[i].id;
    bounds[i] = tokens[i].begin;
    bounds[i + 1] = tokens[i].end;
  }
}

}  // namespace sprat::ops::text
