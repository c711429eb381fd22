#include "emulator/cp_async.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "emulator/block.h"
#include "emulator/card.h"
#include "emulator/memory.h"
#include "emulator/traffic.h"

namespace kerf::emulator {
namespace {

struct Copy {
  std::byte* to;
  const void* from;  // null for zeros
  int bytes;
  int group;

  void land() const {
    if (from != nullptr) {
      std::memcpy(to, from, bytes);
    } else {
      std::memset(to, 0, bytes);
    }
  }
};

struct Queue {
  std::vector<Copy> in_flight;
  int groups = 0;
};

struct Queues : BlockState {
  std::vector<Queue> by_thread{static_cast<size_t>(block_threads())};

  Queues() { require_architecture(80, "cp.async"); }
};

Queue& own_queue() { return block_state<Queues>().by_thread[position.rank]; }

}  // namespace

void start_copy(uint32_t to, const void* from, int bytes, bool valid) {
  if (valid) check_global(from, bytes, bytes);
  count_copy(from, valid ? bytes : 0);
  std::byte* target = shared_at(to, bytes, bytes);
  poison(target, bytes);
  Queue& queue = own_queue();
  queue.in_flight.push_back({target, valid ? from : nullptr, bytes, queue.groups});
}

void commit_copies() { ++own_queue().groups; }

void complete_copies(int pending) {
  Queue& queue = own_queue();
  auto copy = queue.in_flight.begin();
  for (; copy != queue.in_flight.end() && copy->group < queue.groups - pending; ++copy) copy->land();
  queue.in_flight.erase(queue.in_flight.begin(), copy);
}

}  // namespace kerf::emulator
