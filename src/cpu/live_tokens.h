// What steps need in order to work on the live tokens alone: see ops/live_tokens.h.
#pragma once

#include "cpu/binders.h"
#include "ops/live_tokens.h"

namespace sprat::cpu {

// One for each sequence.
inline const ops::LiveRun* live_runs(const int64_t* live) {
  return reinterpret_cast<const ops::LiveRun*>(live + 1);
}

class LiveShare {
 public:
  explicit LiveShare(const Site& site)
      : tokens_(site.has_input(ops::kLiveInput) ? element_count(site.sizes("tokens")) : 0) {}

  // How many of a tensor's `all` rows or elements are live. They come first.
  int64_t of(const Frame& frame, int64_t all) const {
    return tokens_ == 0 ? all : all / tokens_ * *frame.input<int64_t>(ops::kLiveInput);
  }

 private:
  int64_t tokens_;
};

Binder bind_live_tokens;
Binder bind_pack_tokens;

}  // namespace sprat::cpu
