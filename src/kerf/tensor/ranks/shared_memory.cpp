#include "kerf/tensor/ranks/shared_memory.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <functional>

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kerf/base/error.h"

namespace kerf::ranks {
namespace {

// The memory holds a barrier, and then a slot for each rank.
constexpr size_t kBarrierBytes = 4096;
constexpr size_t kSlotBytes = 1 << 20;

size_t shared_bytes_for(int count) { return kBarrierBytes + count * kSlotBytes; }

class Mapping {
 public:
  Mapping(int descriptor, int count)
      : bytes_(shared_bytes_for(count)),
        memory_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)) {
    if (memory_ == MAP_FAILED) fail("cannot map the memory that the ranks share: {}", std::strerror(errno));
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(memory_, bytes_); }

  pthread_barrier_t* barrier() const { return static_cast<pthread_barrier_t*>(memory_); }
  void* slot(int rank) const { return static_cast<std::byte*>(memory_) + kBarrierBytes + rank * kSlotBytes; }

 private:
  size_t bytes_;
  void* memory_;
};

class SharedMemory : public HostTransport {
 public:
  SharedMemory(int descriptor, Seat seat) : mapping_(descriptor, seat.count) { in_job = on_machine = seat; }

  void sum(Values values) override {
    dispatch<float, double, int64_t>(values.dtype, [&]<class T>() {
      T* totals = static_cast<T*>(values.data);
      exchange(totals, values.count, [&](int rank, const T* terms, int64_t first, int64_t length) {
        if (rank == 0) {
          std::copy_n(terms, length, totals + first);
        } else {
          std::transform(terms, terms + length, totals + first, totals + first, std::plus());
        }
      });
    });
  }

  // The cores that would add meanwhile are those that run the backward pass, so waiting would gain nothing.
  void start_sum(Values values) override { sum(values); }
  void finish_sums() override {}

  void gather(const void* own, void* all, size_t bytes_each) override {
    exchange(static_cast<const std::byte*>(own), static_cast<int64_t>(bytes_each),
             [&](int rank, const std::byte* piece, int64_t first, int64_t length) {
               std::copy_n(piece, length, static_cast<std::byte*>(all) + rank * bytes_each + first);
             });
  }

  // The process that started the ranks ends the others.
  [[noreturn]] void abort(int status) override { std::_Exit(status); }

 private:
  // Shows every rank's values to `take`, a slot's worth at a time and in the order of the ranks.
  template <class T, class Take>
  void exchange(const T* own, int64_t count, const Take& take) const {
    constexpr int64_t kPerSlot = kSlotBytes / sizeof(T);
    for (int64_t first = 0; first < count; first += kPerSlot) {
      const int64_t length = std::min(kPerSlot, count - first);
      std::copy_n(own + first, length, static_cast<T*>(mapping_.slot(in_job.index)));
      pthread_barrier_wait(mapping_.barrier());
      for (int rank = 0; rank < in_job.count; ++rank) take(rank, static_cast<T*>(mapping_.slot(rank)), first, length);
      pthread_barrier_wait(mapping_.barrier());
    }
  }

  Mapping mapping_;
};

}  // namespace

int create_shared_memory(int count) {
  const int descriptor = memfd_create("kerf-ranks", 0);
  if (descriptor < 0 || ftruncate(descriptor, static_cast<off_t>(shared_bytes_for(count))) != 0) {
    fail("cannot make memory for the ranks to share: {}", std::strerror(errno));
  }
  pthread_barrierattr_t between_processes;
  pthread_barrierattr_init(&between_processes);
  pthread_barrierattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(Mapping(descriptor, count).barrier(), &between_processes, count);
  return descriptor;
}

std::unique_ptr<HostTransport> connect_shared_memory(int descriptor, Seat seat) {
  return std::make_unique<SharedMemory>(descriptor, seat);
}

}  // namespace kerf::ranks
