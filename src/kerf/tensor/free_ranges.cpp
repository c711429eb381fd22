#include "kerf/tensor/free_ranges.h"

#include <iterator>

namespace kerf {

void FreeRanges::add_block(Range block) { blocks_.emplace(block.data(), block.size()); }

std::vector<FreeRanges::Range> FreeRanges::take_free_blocks() {
  std::vector<Range> taken;
  for (const auto& [start, bytes] : blocks_) {
    const auto free = by_address_.find(start);
    if (free != by_address_.end() && free->second->first == bytes) taken.push_back(remove(free->second));
  }
  for (const Range block : taken) blocks_.erase(block.data());
  return taken;
}

std::byte* FreeRanges::take(size_t bytes, size_t most_spare_bytes) {
  const auto smallest = by_size_.lower_bound(bytes);
  if (smallest == by_size_.end() || smallest->first - bytes > most_spare_bytes) return nullptr;
  // Of those of one size, the latest freed is the likeliest to be in a cache.
  const Range range = remove(std::prev(by_size_.upper_bound(smallest->first)));
  if (range.size() > bytes) insert(range.subspan(bytes));
  return range.data();
}

void FreeRanges::give_back(Range range) {
  std::byte* begin = range.data();
  std::byte* end = begin + range.size();
  if (const auto after = by_address_.find(end); after != by_address_.end() && !blocks_.contains(end)) {
    end += remove(after->second).size();
  }
  if (const auto next = by_address_.lower_bound(begin); next != by_address_.begin() && !blocks_.contains(begin)) {
    const BySize::iterator before = std::prev(next)->second;
    if (before->second + before->first == begin) begin = remove(before).data();
  }
  insert({begin, end});
}

void FreeRanges::insert(Range range) {
  by_address_.emplace(range.data(), by_size_.emplace(range.size(), range.data()));
  free_bytes_ += range.size();
}

FreeRanges::Range FreeRanges::remove(BySize::iterator entry) {
  const Range range(entry->second, entry->first);
  by_address_.erase(range.data());
  by_size_.erase(entry);
  free_bytes_ -= range.size();
  return range;
}

}  // namespace kerf
