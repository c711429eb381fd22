#include "kerf/train/adapt/pseudo_labels.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "kerf/eval/entropy.h"
#include "kerf/eval/pipeline.h"

namespace kerf {
namespace {

void predict_with_entropy(const Predictor& predictor, const UnlabeledImages& images,
                          const std::function<void(int, const Readout&)>& use) {
  predict_each(predictor,
               {.count = images.size(),
                .wanted = {.entropy = true},
                .load = [&](int index) { return images.image(index); },
                .use = [&](int index, const Tensor& /*image*/, const Readout& readout) { use(index, readout); }});
}

double total_of(const std::vector<int64_t>& counts) { return std::accumulate(counts.begin(), counts.end(), 0.0); }

}  // namespace

PseudoLabels::PseudoLabels(const Predictor& predictor, const UnlabeledImages& images, Sureness sureness)
    : classes_(predictor.classes()),
      labelling_(classes_.labelling()),
      predicted_(labelling_.planes() * labelling_.values()),
      kept_(predicted_),
      masks_(images.size()) {
  for (const Sample& sample : images.samples()) sizes_.push_back(sample.size);
  thresholds_ = sureness.share ? thresholds_for(*sureness.share, predictor, images)
                               : Thresholds(kept_.size(), static_cast<float>(*sureness.entropy_below));
  keep_sure_answers(predictor, images);
}

int PseudoLabels::answer(size_t at, uint8_t label) const {
  return labelling_.multilabel ? 2 * static_cast<int>(at % labelling_.classes) + label : label;
}

PseudoLabels::Thresholds PseudoLabels::thresholds_for(double share, const Predictor& predictor,
                                                      const UnlabeledImages& images) const {
  std::vector<EntropyHistogram> histograms(kept_.size());
  std::mutex counting;
  predict_with_entropy(predictor, images, [&](int /*index*/, const Readout& readout) {
    const std::span labels = readout.labels.span<uint8_t>();
    const std::span entropies = readout.entropy.span<float>();
    const std::scoped_lock lock(counting);
    for (size_t at = 0; at < labels.size(); ++at) histograms[answer(at, labels[at])].add(entropies[at]);
  });
  Thresholds thresholds(histograms.size());
  std::ranges::transform(histograms, thresholds.begin(), [&](const auto& own) { return own.bound_of(share); });
  return thresholds;
}

void PseudoLabels::keep_sure_answers(const Predictor& predictor, const UnlabeledImages& images) {
  std::mutex counting;
  predict_with_entropy(predictor, images, [&](int index, const Readout& readout) {
    const std::span labels = readout.labels.span<uint8_t>();
    const std::span entropies = readout.entropy.span<float>();
    Counts predicted(kept_.size());
    Counts kept(kept_.size());
    for (size_t at = 0; at < labels.size(); ++at) {
      const int own = answer(at, labels[at]);
      ++predicted[own];
      if (entropies[at] < thresholds_[own]) {
        ++kept[own];
      } else {
        labels[at] = kVoid;
      }
    }
    masks_[index] = to_runs(readout.labels);

    const std::scoped_lock lock(counting);
    std::ranges::transform(predicted_, predicted, predicted_.begin(), std::plus());
    std::ranges::transform(kept_, kept, kept_.begin(), std::plus());
  });
}

std::vector<PseudoLabels::Run> PseudoLabels::to_runs(const Tensor& labels) {
  const std::span values = labels.span<uint8_t>();
  const size_t planes = labels.nhwc().c;
  std::vector<Run> runs;
  for (size_t plane = 0; plane < planes; ++plane) {
    for (size_t at = plane; at < values.size(); at += planes) {
      if (runs.empty() || runs.back().label != values[at] || runs.back().length == UINT8_MAX) {
        runs.push_back({values[at], 0});
      }
      ++runs.back().length;
    }
  }
  runs.shrink_to_fit();
  return runs;
}

Tensor PseudoLabels::mask(int image) const {
  const Size size = sizes_[image];
  Tensor mask = Tensor::empty({size.height, size.width, labelling_.planes()}, DType::u8);
  const std::span values = mask.span<uint8_t>();
  size_t at = 0;
  for (const Run run : masks_[image]) {
    for (int i = 0; i < run.length; ++i) {
      values[at] = run.label;
      at += labelling_.planes();
      if (at >= values.size()) at -= values.size() - 1;  // to the start of the next plane
    }
  }
  return mask;
}

double PseudoLabels::kept_share() const { return total_of(kept_) / total_of(predicted_); }

Table PseudoLabels::table() const {
  const double pixels = total_of(predicted_) / labelling_.planes();
  Table table{.header = {"class", "share of pixels", "kept of those", "entropy below"}};
  for (int index = 0; index < classes_.size(); ++index) {
    const int own = labelling_.multilabel ? answer(index, 1) : index;
    const auto predicted = static_cast<double>(predicted_[own]);
    table.rows.push_back({classes_.names[index], format_score(predicted / pixels),
                          format_score(ratio(static_cast<double>(kept_[own]), predicted)),
                          predicted > 0 ? fmt::format("{:.3g}", thresholds_[own]) : "-"});
  }
  return table;
}

}  // namespace kerf
