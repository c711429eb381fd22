#include "kerf/train/pretrain/probe.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "kerf/autograd/contrast_ops.h"
#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/parallel.h"
#include "kerf/data/csv.h"
#include "kerf/data/layouts/names.h"
#include "kerf/train/batch_statistics.h"

namespace kerf {
namespace {

constexpr int kProbeBatch = 32;
constexpr int kMostVoters = 20;

/// The nearest first.
std::vector<int> nearest_rows(const Tensor& features, int row, int count) {
  const int64_t width = features.shape()[-1];
  const float* own = features.data<float>() + row * width;
  std::vector<std::pair<float, int>> others;
  for (int other = 0; other < features.shape()[0]; ++other) {
    const float similarity = std::inner_product(own, own + width, features.data<float>() + other * width, 0.f);
    if (other != row) others.emplace_back(-similarity, other);
  }
  std::ranges::partial_sort(others, others.begin() + count);
  std::vector<int> nearest(count);
  std::transform(others.begin(), others.begin() + count, nearest.begin(), [](const auto& pair) { return pair.second; });
  return nearest;
}

}  // namespace

double neighbour_accuracy(const Tensor& features, const std::vector<int>& labels, int voters) {
  std::vector<int> is_right(labels.size());
  parallel_tasks(std::ssize(labels), [&](int64_t row) {
    const std::vector<int> nearest = nearest_rows(features, static_cast<int>(row), voters);
    std::map<int, int> votes;
    for (const int other : nearest) ++votes[labels[other]];
    const int winner = *std::ranges::max_element(nearest, {}, [&](int other) { return votes[labels[other]]; });
    is_right[row] = labels[winner] == labels[row] ? 1 : 0;
  });
  return static_cast<double>(std::ranges::count(is_right, 1)) / static_cast<double>(labels.size());
}

Probe::Probe(const fs::path& table, UnlabeledImages images) : images_(std::move(images)) {
  std::vector<fs::path> paths;
  std::map<fs::path, int> index_of;
  for (const Sample& sample : images_.samples()) {
    index_of.emplace(paths.emplace_back(fs::absolute(sample.path).lexically_normal()), index_of.size());
  }
  const ImageFinder finder(paths);
  const std::vector<CsvRow> rows = read_csv(table);
  std::map<std::string, int> numbers;
  std::map<int, int> label_of;  // by image, so that the order of the rows does not matter
  for (const CsvRow& row : rows) {
    require(row.cells.size() >= 2 && !row.cells[1].empty(), "{}, line {}: expected an image and its label", table,
            row.line);
    const std::vector<fs::path> found = finder.matches(row.cells[0], fs::absolute(table));
    if (found.empty() && &row == &rows.front()) continue;  // a header
    require(found.size() == 1, "{}, line {}: '{}' names {} of the images, and should name one", table, row.line,
            row.cells[0], found.size());
    const int label = numbers.emplace(row.cells[1], numbers.size()).first->second;
    require(label_of.emplace(index_of[found.front()], label).second, "{}, line {}: {} is listed twice", table, row.line,
            row.cells[0]);
  }
  require(numbers.size() >= 2, "{} gives {}, and a probe needs two or more", table,
          count_of(std::ssize(numbers), "label"));

  std::vector<std::pair<int, int>> mixed(label_of.begin(), label_of.end());
  Random(0).shuffle(mixed);  // as recompute_statistics likes them
  for (const auto& [index, label] : mixed) {
    indices_.push_back(index);
    labels_.push_back(label);
  }
}

double Probe::commonest_share() const {
  std::vector<int> counts(std::ranges::max(labels_) + 1);
  for (const int label : labels_) ++counts[label];
  return static_cast<double>(std::ranges::max(counts)) / size();
}

double Probe::accuracy(const Model& encoder, Size view) const {
  const int batches = ceil_div(size(), kProbeBatch);
  Progress progress("probing", int64_t{2} * size());
  const auto input_of = [&](int64_t batch) {
    const std::span rest = std::span(indices_).subspan(batch * kProbeBatch);
    const std::vector<Tensor> pictures = images_.images(rest.first(std::min<size_t>(rest.size(), kProbeBatch)));
    progress.advance(std::ssize(pictures));
    return stretched_input(encoder, pictures, view);
  };
  recompute_statistics(encoder, batches, input_of);

  encoder.parameters().mode().is_training = false;
  Tensor features;
  for (int64_t batch = 0; batch < batches; ++batch) {
    const Tensor rows = normalize_rows(encoder.network()(input_of(batch)).main.map).value();
    if (!features) features = Tensor::empty(rows.shape().with(0, size()), DType::f32);
    features.slice(batch * kProbeBatch, rows.shape()[0]).copy_from(rows);
  }
  return neighbour_accuracy(features, labels_, std::clamp(size() / 10, 1, kMostVoters));
}

}  // namespace kerf
