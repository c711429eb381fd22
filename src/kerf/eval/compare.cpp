#include "kerf/eval/compare.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/eval/run_groups.h"

namespace kerf {
namespace {

/// Which group and which set of images each run belongs to.
struct Design {
  std::vector<int> group_of;
  std::vector<int> block_of;
  int groups = 0;
  int blocks = 0;

  std::vector<std::vector<double>> by_group(const std::vector<Score>& of_runs) const {
    std::vector<std::vector<double>> values(groups);
    for (size_t run = 0; run < of_runs.size(); ++run) {
      if (of_runs[run]) values[group_of[run]].push_back(*of_runs[run]);
    }
    return values;
  }
};

std::vector<int> blocks_of(const std::vector<ScoredRun>& runs) {
  std::map<std::vector<std::string>, int> numbers;
  std::vector<int> blocks;
  for (const ScoredRun& run : runs) {
    std::vector<std::string> names(run.sheet.tally.images.size());
    std::ranges::transform(run.sheet.tally.images, names.begin(), &ImageCounts::name);
    blocks.push_back(numbers.emplace(names, numbers.size()).first->second);
  }
  return blocks;
}

void require_balance(const Design& design, const std::vector<RunGroup>& groups) {
  std::vector<std::vector<size_t>> counts(design.groups, std::vector<size_t>(design.blocks));
  for (size_t run = 0; run < design.group_of.size(); ++run) ++counts[design.group_of[run]][design.block_of[run]];
  for (int group = 1; group < design.groups; ++group) {
    for (int block = 0; block < design.blocks; ++block) {
      require(
          counts[group][block] * groups[0].runs.size() == counts[0][block] * groups[group].runs.size(),
          "the runs with {} and those with {} were scored on different images, so their scores cannot be compared. "
          "Score all on common ones with --split test or --data, or train each setting with the same seeds and folds",
          groups[0].name, groups[group].name);
    }
  }
  if (design.blocks > 1) {
    warn("the runs were scored on {} different sets of images, the same in each group; the spread includes that",
         design.blocks);
  }
}

Spread spread_of(const std::vector<double>& values) {
  Mean mean;
  for (const double value : values) mean.add(value);
  double squares = 0;
  for (const double value : values) squares += std::pow(value - *mean.value(), 2);
  const Score variance = ratio(squares, mean.weight - 1);
  return {.mean = mean.value(), .deviation = variance ? Score(std::sqrt(*variance)) : std::nullopt};
}

/// The spread is that of `raw`, and the test is on `centred`.
Contrast contrast(std::string name, const Design& design, const std::vector<Score>& raw,
                  const std::vector<Score>& centred) {
  Contrast result{.name = std::move(name), .test = tukey_test(design.by_group(centred), design.blocks)};
  for (const std::vector<double>& values : design.by_group(raw)) result.groups.push_back(spread_of(values));
  return result;
}

/// For a figure that each run has one of. Its blocks are the sets of images.
Contrast run_contrast(std::string name, const Design& design, const std::vector<Score>& of_runs) {
  std::vector<std::vector<Score>> by_block(of_runs.size(), std::vector<Score>(design.blocks));
  for (size_t run = 0; run < of_runs.size(); ++run) by_block[run][design.block_of[run]] = of_runs[run];
  return contrast(std::move(name), design, of_runs, block_centred_means(by_block));
}

/// For a class's IoU. Its blocks are the images.
Contrast class_contrast(const Design& design, const std::vector<ScoredRun>& runs, int class_index) {
  std::map<std::string_view, size_t> columns;
  for (const ScoredRun& run : runs) {
    for (const ImageCounts& image : run.sheet.tally.images) columns.emplace(image.name, columns.size());
  }
  std::vector<Score> raw;
  std::vector<std::vector<Score>> by_image;
  for (const ScoredRun& run : runs) {
    raw.push_back(run.sheet.scores.per_class[class_index].image_iou.value());
    std::vector<Score>& own = by_image.emplace_back(columns.size());
    for (const ImageCounts& image : run.sheet.tally.images) own[columns[image.name]] = image.classes[class_index].iou();
  }
  return contrast(runs[0].sheet.scores.classes.names[class_index], design, raw, block_centred_means(by_image));
}

std::vector<Contrast> subset_contrasts(const Design& design, const std::vector<ScoredRun>& runs, Metric metric) {
  std::map<std::string, std::vector<Score>> by_subset;
  for (size_t run = 0; run < runs.size(); ++run) {
    for (const auto& [name, scores] : runs[run].sheet.subsets) {
      by_subset.try_emplace(name, runs.size()).first->second[run] = scores[metric];
    }
  }
  std::vector<Contrast> contrasts;
  contrasts.reserve(by_subset.size());
  for (const auto& [name, of_runs] : by_subset) contrasts.push_back(run_contrast(name, design, of_runs));
  return contrasts;
}

ScoredRun score_run(const Trial& trial, const Breakdown& breakdown) {
  Scorer scorer(trial.data, trial.selection.indices, breakdown);
  trial.predict(trial.selection.indices, {},
                [&](int place, const Tensor&, const Readout& readout, const Tensor& truth) {
                  scorer.add(place, readout.labels, truth);
                });
  const StoredRun& run = trial.ensemble.runs().front();
  return {.name = run.name, .config = run.settings_text(), .sheet = scorer.sheet()};
}

}  // namespace

void CompareOptions::declare(Settings& settings) {
  settings.add("data", trial.data.path, "DATA", "score on this, not on the data that the runs were trained on");
  settings.add("metric", metric, "NAME", "the score to compare (default: steel_score with several labels, or miou)");
  settings.add("ignore", ignored, "SETTING,...", "group runs though they differ in these");
  breakdown.declare(settings);
  trial.declare(settings);
}

Comparison compare(const std::vector<ScoredRun>& runs, Metric metric, const std::vector<std::string>& ignored) {
  std::vector<std::string> configs(runs.size());
  std::ranges::transform(runs, configs.begin(), &ScoredRun::config);
  const Grouping grouping = group_by_settings(configs, ignored);
  Design design{
      .group_of = grouping.group_of, .block_of = blocks_of(runs), .groups = static_cast<int>(grouping.names.size())};
  design.blocks = std::ranges::max(design.block_of) + 1;

  Comparison comparison{.metric = metric, .image_sets = design.blocks};
  for (const std::string& name : grouping.names) comparison.groups.push_back({.name = name});
  std::vector<Score> overall;
  for (size_t run = 0; run < runs.size(); ++run) {
    comparison.groups[design.group_of[run]].runs.push_back(runs[run].name);
    overall.push_back(runs[run].sheet.scores[metric]);
  }
  require_balance(design, comparison.groups);

  comparison.overall = run_contrast(to_text(metric), design, overall);
  for (int index = 0; index < runs[0].sheet.scores.classes.size(); ++index) {
    comparison.classes.push_back(class_contrast(design, runs, index));
  }
  comparison.subsets = subset_contrasts(design, runs, metric);
  return comparison;
}

Comparison compare(const CompareOptions& options) {
  require<UsageError>(options.metric != Metric::val_loss, "losses of different runs need not be alike; choose a score");
  const std::vector<StoredRun> runs = find_runs(options.trial.runs);
  const DataRequest& request = options.trial.data;
  for (const StoredRun& run : runs) {
    require(!request.path.empty() || run.data == runs[0].data,
            "{} was trained on {} and {} on {}; name the images to compare them on, with --data", runs[0].name,
            runs[0].data, run.name, run.data);
  }

  std::vector<std::string> configs(runs.size());
  std::ranges::transform(runs, configs.begin(), &StoredRun::settings_text);
  require_known_settings(options.ignored, configs);

  const Compute compute = options.trial.compute.resolve();
  std::optional<Dataset> data;  // one truth for all
  std::vector<ScoredRun> scored;
  for (const StoredRun& run : runs) {
    note("scoring {}", run.name);
    const Ensemble model({run.name}, compute, options.trial.views);
    if (!data) data = open_data(run, model.classes(), request);
    require_classes(*data, run, model.classes());
    if (options.metric) require_metric_for(*options.metric, data->multilabel());
    const Trial trial{.ensemble = model, .data = *data, .selection = select_images(*data, {run}, request)};
    scored.push_back(score_run(trial, options.breakdown));
  }
  return compare(scored, options.metric.value_or(default_metric(data->multilabel())), options.ignored);
}

}  // namespace kerf
