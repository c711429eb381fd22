#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

namespace kerf {

/// Which parts of a pool's blocks are free. Neighbours within a block merge as they come back.
class FreeRanges {
 public:
  using Range = std::span<std::byte>;

  /// A block from the system, all of it in use.
  void add_block(Range block);
  /// Forgets the blocks that are free from end to end, and gives them.
  std::vector<Range> take_free_blocks();

  /// The start of the smallest free range that has `bytes` and at most `most_spare_bytes` more; or null.
  std::byte* take(size_t bytes, size_t most_spare_bytes);
  void give_back(Range range);

  size_t free_bytes() const { return free_bytes_; }

 private:
  using BySize = std::multimap<size_t, std::byte*>;

  void insert(Range range);
  Range remove(BySize::iterator entry);

  std::map<std::byte*, size_t> blocks_;
  BySize by_size_;
  std::map<std::byte*, BySize::iterator> by_address_;
  size_t free_bytes_ = 0;
};

}  // namespace kerf
