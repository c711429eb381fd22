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

/// The job's images in order, decoded ahead of need.
class ReadAhead {
 public:
  explicit ReadAhead(const PredictionJob& job) : job_(job) {}

  /// Absent after the last.
  Tensor next() {
    fill(1);
    if (queue_.empty()) return {};
    Tensor image = queue_.front().get();
    queue_.pop_front();
    fill(queue_length(image));
    return image;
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
};

}  // namespace

void predict_each(const Predictor& predictor, const PredictionJob& job) {
  Wanted wanted = job.wanted;
  wanted.margins |= job.rules.has_value();
  Progress progress("predicting", job.count);
  const auto finish = [&](int index, const Tensor& image, const Reading& reading) {
    if (job.rules) apply_rules(*job.rules, reading, predictor.classes().labelling());
    job.use(index, image, reading);
    progress.advance();
  };

  ReadAhead images(job);
  std::deque<std::future<void>> finishing;
  int index = 0;
  for (Tensor next = images.next(); next;) {
    std::vector<Tensor> batch{next};
    const auto fits = [&](const Tensor& image) {
      return image && image.shape() == batch[0].shape() && image.dtype() == batch[0].dtype() &&
             std::ssize(batch) < predictor.batch_size(image.nhwc().size());
    };
    for (next = images.next(); fits(next); next = images.next()) batch.push_back(next);

    const Reading readings = predictor.read(stack(batch), wanted);
    for (int place = 0; place < std::ssize(batch); ++place, ++index) {
      for (; finishing.size() >= queue_length(batch[place]); finishing.pop_front()) finishing.front().get();
      finishing.push_back(in_background([&finish, index, image = batch[place], reading = image_of(readings, place)] {
        finish(index, image, reading);
      }));
    }
  }
  for (std::future<void>& task : finishing) task.get();
}

}  // namespace kerf
