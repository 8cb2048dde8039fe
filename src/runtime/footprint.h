// Where in memory a program's description lies.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace sprat {

// A run leaves nothing but weights in the cache, so binding the next shape would spend most of its
// time waiting for one pointer's target after another. Asked for together, they arrive together.
class Footprint {
 public:
  // With its attributes and its operands.
  void add(const Node& node);

  template <class T>
  void add(const std::vector<T>& items) {
    add(items.data(), items.size() * sizeof(T));
  }

  // Call it after the last add().
  void finish();

  void fetch() const;

 private:
  void add(const void* start, size_t size);
  void add(const Value& value);

  std::vector<const char*> bytes_;  // One in each cache line.
};

}  // namespace sprat
