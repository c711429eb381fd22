#include "kerf/data/example_store.h"

#include <algorithm>
#include <deque>
#include <future>
#include <thread>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/parallel.h"
#include "kerf/tensor/gpu.h"

namespace kerf {
namespace {

constexpr int kAlignment = 16;

int64_t image_bytes(const Examples& examples, Size size) {
  return round_up(size.area() * examples.format.channels * size_of(examples.format.dtype), kAlignment);
}

int64_t stored_bytes(const Examples& examples, Size size) {
  return image_bytes(examples, size) + round_up(size.area() * examples.planes, kAlignment);
}

// No queued work may touch the arena, as the copies go past the stream.
StoredExample store(const Examples& examples, int index, const Tensor& arena, int64_t offset) {
  const Size size = examples.sizes[index];
  const auto put = [&](const Tensor& pixels, int64_t at) {
    require(pixels.nhwc().size() == size, "an image or mask has changed its size since the data was checked");
    const Tensor place = arena.slice(at, static_cast<int64_t>(pixels.byte_count()));
    if (arena.device() == Device::cuda) {
      gpu::upload_aside(place.bytes(), pixels.bytes(), pixels.byte_count());
    } else {
      place.upload({pixels.bytes(), pixels.byte_count()});
    }
    return place.data<uint8_t>();
  };
  return {put(examples.image(index), offset),
          examples.planes > 0 ? put(examples.mask(index), offset + image_bytes(examples, size)) : nullptr};
}

class ResidentStore : public ExampleStore {
 public:
  ResidentStore(const Examples& examples, Order order, Device device, const std::vector<int64_t>& offsets)
      : order_(std::move(order)),
        arena_(Tensor::empty({offsets.back()}, DType::u8, device)),
        places_(examples.count()) {
    synchronize(device);  // the pool may have given a block that queued work still uses
    Progress progress("loading", examples.count());
    parallel_tasks(examples.count(), [&](int64_t index) {
      places_[index] = store(examples, static_cast<int>(index), arena_, offsets[index]);
      progress.advance();
    });
  }

  bool is_streaming() const override { return false; }

  std::vector<StoredExample> fetch(int64_t step) override {
    std::vector<StoredExample> batch;
    for (const int index : order_(step)) batch.push_back(places_[index]);
    return batch;
  }

 private:
  Order order_;
  Tensor arena_;
  std::vector<StoredExample> places_;
};

// A ring of slots, one batch to a slot and one thread to a batch. Step s uses slot s % slots.
class StreamingStore : public ExampleStore {
 public:
  StreamingStore(Examples examples, Order order, Device device, size_t budget_bytes)
      : examples_(std::move(examples)), order_(std::move(order)) {
    for (const Size size : examples_.sizes) example_bytes_ = std::max(example_bytes_, stored_bytes(examples_, size));
    const int64_t slot_bytes = example_bytes_ * std::ssize(order_(0));
    const int64_t decoders = std::max(std::thread::hardware_concurrency(), 1U);
    const int64_t slots = std::clamp<int64_t>(static_cast<int64_t>(budget_bytes) / slot_bytes, 2, decoders + 1);
    ring_ = Tensor::empty({slots, slot_bytes}, DType::u8, device);
  }

  bool is_streaming() const override { return true; }

  std::vector<StoredExample> fetch(int64_t step) override {
    synchronize(ring_.device());  // frees the previous step's slot
    if (step != next_step_) coming_.clear();
    while (std::ssize(coming_) < ring_.shape()[0]) coming_.push_back(start_loading(step + std::ssize(coming_)));
    std::future<std::vector<StoredExample>> due = std::move(coming_.front());
    coming_.pop_front();
    next_step_ = step + 1;
    return due.get();
  }

 private:
  std::future<std::vector<StoredExample>> start_loading(int64_t step) const {
    const Tensor slot = ring_.slice(step % ring_.shape()[0], 1).view({ring_.shape()[1]});
    return std::async(std::launch::async, [this, slot, indices = order_(step)] {
      std::vector<StoredExample> batch;
      batch.reserve(indices.size());
      for (const int index : indices)
        batch.push_back(store(examples_, index, slot, std::ssize(batch) * example_bytes_));
      return batch;
    });
  }

  Examples examples_;
  Order order_;
  int64_t example_bytes_ = 0;
  Tensor ring_;
  int64_t next_step_ = 0;
  std::deque<std::future<std::vector<StoredExample>>> coming_;  // last, so that its threads end first
};

}  // namespace

std::unique_ptr<ExampleStore> ExampleStore::create(Examples examples, Order order, Device device, size_t budget_bytes) {
  std::vector<int64_t> offsets{0};
  for (const Size size : examples.sizes) offsets.push_back(offsets.back() + stored_bytes(examples, size));
  if (std::cmp_less_equal(offsets.back(), budget_bytes)) {
    return std::make_unique<ResidentStore>(examples, std::move(order), device, offsets);
  }
  return std::make_unique<StreamingStore>(std::move(examples), std::move(order), device, budget_bytes);
}

}  // namespace kerf
