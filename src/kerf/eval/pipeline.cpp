#include "kerf/eval/pipeline.h"

#include <algorithm>
#include <deque>
#include <future>

#include <omp.h>

#include "kerf/base/log.h"

namespace kerf {
namespace {

/// How many images of this size may wait on each side of the network.
size_t queue_length(const Tensor& image) {
  constexpr int64_t kPixels = 1 << 25;
  return std::clamp<int64_t>(kPixels / image.nhwc().pixels(), 1, 4 * omp_get_max_threads());
}

template <class Task>
auto in_background(Task task) {
  return std::async(std::launch::async, [task = std::move(task)] {
    omp_set_num_threads(1);  // the tasks run side by side already
    return task();
  });
}

struct Input {
  int index = 0;
  Tensor image;
};

/// The job's images in order, decoded ahead of need.
class ReadAhead {
 public:
  explicit ReadAhead(const PredictionJob& job) : job_(job) {}

  /// Without an image after the last.
  Input next() {
    while (taken_ < job_.count) {
      fill(1);
      Input input{.index = taken_++, .image = queue_.front().get()};
      queue_.pop_front();
      if (!input.image) continue;
      fill(queue_length(input.image));
      return input;
    }
    return {};
  }

 private:
  void fill(size_t length) {
    for (; queue_.size() < length && started_ < job_.count; ++started_) {
      queue_.push_back(in_background([&job = job_, index = started_] { return job.load(index); }));
    }
  }

  const PredictionJob& job_;
  std::deque<std::future<Tensor>> queue_;
  int started_ = 0;
  int taken_ = 0;
};

}  // namespace

void predict_each(const Predictor& predictor, const PredictionJob& job) {
  Wanted wanted = job.wanted;
  wanted.margins |= job.rules.has_value();
  Progress progress("predicting", job.count);
  const auto finish = [&](const Input& input, const Readout& readout) {
    if (job.rules) apply_rules(*job.rules, readout, predictor.classes().labelling());
    job.use(input.index, input.image, readout);
    progress.advance();
  };

  ReadAhead inputs(job);
  std::deque<std::future<void>> finishing;
  for (Input next = inputs.next(); next.image;) {
    const Tensor first = next.image;
    const auto is_alike = [&](const Tensor& image) {
      return image && image.shape() == first.shape() && image.dtype() == first.dtype();
    };
    std::vector<Input> batch;
    std::vector<Tensor> images;
    for (; is_alike(next.image) && std::ssize(batch) < predictor.batch_size(first.nhwc().size());
         next = inputs.next()) {
      batch.push_back(next);
      images.push_back(next.image);
    }

    const Readout readouts = predictor.read(stack(images), wanted);
    for (int place = 0; place < std::ssize(batch); ++place) {
      for (; finishing.size() >= queue_length(first); finishing.pop_front()) finishing.front().get();
      finishing.push_back(in_background(std::bind_front(finish, batch[place], image_of(readouts, place))));
    }
  }
  for (std::future<void>& task : finishing) task.get();
}

}  // namespace kerf
