#include "kerf/data/batches.h"

#include <numeric>

#include "kerf/base/error.h"
#include "kerf/kernels/timeline/timeline.h"
#include "kerf/tensor/ranks.h"
#include "kerf/tensor/upload.h"

namespace kerf {
namespace {

// What one window of a batch shows.
struct Subject {
  int example = 0;
  std::optional<Spot> focus;
};

// Those at some places of a step's batch, where a rare spot stands in for the order's example.
std::vector<Subject> subjects_at(const std::vector<int>& places, const std::vector<int>& ordered,
                                 const RareSpots& spots, int64_t step) {
  std::vector<Subject> subjects;
  for (const int place : places) {
    const auto pick = spots.choose(step * std::ssize(ordered) + place);
    subjects.push_back(pick ? Subject{pick->example, pick->spot} : Subject{ordered[place]});
  }
  return subjects;
}

}  // namespace

void require_even_shares(int batch, int passes) {
  const int64_t parts = int64_t{passes} * ranks::count();
  require<UsageError>(
      batch % parts == 0,
      "--batch {} cannot be shared evenly among {} rank(s) in {} pass(es). It counts the images of them "
      "all, and must be a multiple of {}",
      batch, ranks::count(), passes, parts);
}

std::vector<int> own_places(int batch, int passes) {
  require_even_shares(batch, passes);
  const int each = batch / passes / ranks::count();
  std::vector<int> places(each * passes);
  for (int i = 0; i < std::ssize(places); ++i) places[i] = ranks::part_of_batch(i / each) * each + i % each;
  return places;
}

std::vector<int> BatchOrder::operator()(int64_t step) {
  const int64_t epoch = step / steps_per_epoch();
  if (epoch != shuffled_epoch_) {
    shuffled_.resize(examples_);
    std::iota(shuffled_.begin(), shuffled_.end(), 0);
    Random(seed_).fork("order").fork(epoch).shuffle(shuffled_);
    shuffled_epoch_ = epoch;
  }
  std::vector<int> indices(batch_);
  const int64_t first = step % steps_per_epoch() * batch_;
  for (int i = 0; i < batch_; ++i) indices[i] = shuffled_[(first + i) % examples_];  // a tiny set repeats
  return indices;
}

Batches::Batches(const Examples& examples, const BatchOptions& options, Device device)
    : options_(options),
      format_(examples.format),
      planes_(examples.planes),
      sizes_(examples.sizes),
      places_(own_places(options.batch, options.passes)),
      order_(examples.count(), options.batch, options.seed),
      rare_spots_(std::make_shared<RareSpots>(examples, options.rare_share, options.seed)),
      views_(Tensor::empty({std::ssize(places_), sizeof(kernels::View)}, DType::u8, device)) {
  const auto shown = [places = places_, order = order_, spots = rare_spots_](int64_t step) mutable {
    std::vector<int> indices;
    for (const Subject& subject : subjects_at(places, order(step), *spots, step)) indices.push_back(subject.example);
    return indices;
  };
  store_ = ExampleStore::create(examples, shown, device, options.resident_bytes.value_or(memory_bytes(device) / 3));
}

void Batches::select(int64_t step) {
  const std::vector<Subject> subjects = subjects_at(places_, order_(step), *rare_spots_, step);
  const std::vector<StoredExample> stored = store_->fetch(step);
  const Random random = Random(options_.seed).fork("views").fork(step);
  std::vector<kernels::View> views(subjects.size());
  for (size_t i = 0; i < views.size(); ++i) {
    views[i] = options_.framing.draw(sizes_[subjects[i].example], random.fork(places_[i]), subjects[i].focus);
    views[i].image = stored[i].image;
    views[i].mask = stored[i].mask;
  }
  upload_values(views_, views);
}

Tensor Batches::render(const Tensor& normalization, const Tensor& input, int pass) const {
  Tensor labels = planes_ > 0 ? Tensor::empty(input.shape().with(-1, planes_), DType::u8, input.device()) : Tensor();
  kernels::render_views(views_.slice(pass * images_per_pass(), images_per_pass()), format_, normalization, input,
                        labels);
  if (Timeline* timeline = Timeline::active()) {
    timeline->end_span(
        {.operation = "augment", .result = input.shape(), .bytes = static_cast<double>(input.byte_count())});
  }
  return labels;
}

}  // namespace kerf
