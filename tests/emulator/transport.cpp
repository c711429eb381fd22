// What stands in for NCCL: the hosts' transport, as work on the stream. A started sum reads its values at once, and
// leaves NaN in their place until it is finished, so that work which touches them meanwhile shows.
#include "kerf/tensor/ranks/transport.h"

#include <cstring>
#include <vector>

#include "emulator/memory.h"
#include "emulator/stream.h"

namespace kerf::ranks {
namespace {

class EmulatedCards : public Transport {
 public:
  explicit EmulatedCards(HostTransport& hosts) : hosts_(&hosts) {}

  void sum(Values values) override {
    emulator::enqueue([this, values] {
      emulator::check_global(values.data, bytes_of(values), 1);
      hosts_->sum(values);
    });
  }

  void start_sum(Values values) override {
    sum(values);
    emulator::enqueue([this, values] {
      const auto* totals = static_cast<const std::byte*>(values.data);
      withheld_.push_back({values.data, {totals, totals + bytes_of(values)}});
      emulator::poison(values.data, bytes_of(values));
    });
  }

  void finish_sums() override {
    emulator::enqueue([this] {
      for (const Withheld& sum : withheld_) std::memcpy(sum.place, sum.totals.data(), sum.totals.size());
      withheld_.clear();
    });
  }

  void gather(const void* own, void* all, size_t bytes_each) override {
    emulator::enqueue([this, own, all, bytes_each] {
      emulator::check_global(own, bytes_each, 1);
      emulator::check_global(all, bytes_each * hosts_->in_job.count, 1);
      hosts_->gather(own, all, bytes_each);
    });
  }

 private:
  struct Withheld {
    void* place;
    std::vector<std::byte> totals;
  };

  static size_t bytes_of(Values values) { return values.count * size_of(values.dtype); }

  HostTransport* hosts_;
  std::vector<Withheld> withheld_;
};

}  // namespace

std::unique_ptr<Transport> connect_cards(HostTransport& hosts) { return std::make_unique<EmulatedCards>(hosts); }

// Every process emulates a card of its own.
int visible_cards() { return 64; }

}  // namespace kerf::ranks
