#include "kerf/eval/predict.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/ranges.h>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/require_free.h"
#include "kerf/base/text.h"
#include "kerf/data/image_file.h"
#include "kerf/data/listing.h"
#include "kerf/data/picture.h"
#include "kerf/eval/pipeline.h"
#include "kerf/eval/prediction_files.h"
#include "kerf/eval/rules_file.h"

namespace kerf {
namespace {

bool is_within(const fs::path& path, const fs::path& folder) {
  const auto resolved = [](const fs::path& any) { return fs::weakly_canonical(fs::absolute(any)); };
  return *resolved(path).lexically_relative(resolved(folder)).begin() != "..";
}

/// If the results go to a subfolder of the images, earlier ones there are not taken for images.
std::vector<FoundFile> find_inputs(const PredictOptions& options) {
  std::vector<FoundFile> inputs = find_images(options.images);
  const auto is_result = [&](const FoundFile& file) { return is_within(file.path, options.out); };
  if (options.out.empty() || std::ranges::all_of(inputs, is_result)) return inputs;
  if (const size_t count = std::erase_if(inputs, is_result)) note("passing over {} images in {}", count, options.out);
  return inputs;
}

Ensemble load_models(const PredictOptions& options) {
  require<UsageError>(std::ranges::none_of(options.runs, is_image_name),
                      "IMAGES is one folder, file or glob; put a glob in quotes, so that the shell leaves it alone");
  if (!options.foreign.replaces(options.runs)) {
    require<UsageError>(options.foreign_classes == ClassList(), "a run knows its own --classes and --multilabel");
    return {options.runs, options.compute.resolve(), options.views};
  }
  ClassList classes = options.foreign_classes;
  if (classes.size() == 1 && parse_number<int>(classes.names[0])) classes.names.clear();  // the weights have the count
  return options.foreign.load(classes, options.compute.resolve(), options.views);
}

fs::path output_path(const fs::path& out, const FoundFile& input, const OutputKind& kind) {
  return out / input.name.parent_path() / (input.name.stem().native() + kind.suffix);
}

void check_destinations(const PredictOptions& options, const std::vector<FoundFile>& inputs,
                        const std::vector<OutputKind>& kinds, const Ensemble& ensemble) {
  std::set<fs::path> sources;
  for (const FoundFile& input : inputs) sources.insert(fs::weakly_canonical(input.path));
  for (const StoredRun& run : ensemble.runs()) {
    for (const fs::path& file : {run.data, run.model_file}) sources.insert(fs::weakly_canonical(file));
  }
  const auto check = [&](const fs::path& file) {
    if (!fs::exists(file)) return;
    require(!sources.contains(fs::canonical(file)), "{} is an input, and a result would replace it; write elsewhere",
            file);
    require_free(file, options.overwrite);
  };

  std::map<fs::path, fs::path> writers;
  for (const FoundFile& input : inputs) {
    for (const OutputKind& kind : kinds) {
      const fs::path file = output_path(options.out, input, kind);
      const auto [writer, is_first] = writers.emplace(file, input.path);
      require(is_first, "{} and {} would both be saved as {}; rename one, or predict them apart", writer->second,
              input.path, file);
      check(file);
    }
  }
  if (options.submission.empty()) return;
  require(!writers.contains(options.submission), "the CSV would replace the mask {}; choose another --rle",
          options.submission);
  check(options.submission);
}

std::optional<Submission> plan_submission(const PredictOptions& options, const std::vector<FoundFile>& inputs,
                                          const Ensemble& ensemble) {
  if (options.submission.empty()) return std::nullopt;
  Submission submission(ensemble.classes(), ensemble.runs().front(), options.bare_ids);
  std::map<std::string, fs::path> owners;
  for (const FoundFile& input : inputs) {
    const auto [owner, is_first] = owners.emplace(submission.id_of(input.name), input.path);
    require(is_first, "{} and {} would both have the id {} in the CSV; rename one", owner->second, input.path,
            owner->first);
  }
  return submission;
}

}  // namespace

void PredictOptions::declare(Settings& settings) {
  settings.add("out", out, "DIR", "the folder for the masks, which mirrors that of the images");
  settings.add("rle", submission, "FILE.csv", "write a run-length CSV, spelled like the training labels");
  settings.add("bare-ids", bare_ids, "", "name its images without extensions (default: as the training CSV does)");
  settings.add("overlay", extras.overlay, "", "also save each image with its labels drawn over it");
  settings.add("entropy", extras.entropy, "", "also save a map of where the model is unsure");
  settings.add("probabilities", extras.probabilities, "", "also save each class's probability, as a 16-bit PNG");
  settings.add("overwrite", overwrite, "", "replace earlier results");
  declare_rules_choice(settings, rules);
  foreign.declare(settings);
  settings.add("classes", foreign_classes.names, "NAME,...", "with --weights: the names of their classes");
  settings.add("multilabel", foreign_classes.multilabel, "", "with --weights: their outputs are sigmoids'");
  views.declare(settings);
  compute.declare(settings);
}

Predictions predict(const PredictOptions& options) {
  const Extras& extras = options.extras;
  const bool has_extras = extras.overlay || extras.entropy || extras.probabilities;
  require<UsageError>(!options.out.empty() || (!options.submission.empty() && !has_extras),
                      "say where the results go, with --out DIR");
  const Ensemble ensemble = load_models(options);
  const std::vector<FoundFile> inputs = find_inputs(options);
  const DataOptions& training = ensemble.runs().front().trained_on.options;
  const auto kinds = options.out.empty() ? std::vector<OutputKind>() : output_kinds(ensemble.classes(), extras);
  check_destinations(options, inputs, kinds, ensemble);
  const std::optional<StoredRules> rules = find_rules(ensemble, options.rules);

  const std::optional<Submission> submission = plan_submission(options, inputs, ensemble);
  std::vector<std::string> rows(inputs.size());
  std::vector<std::string> faults(inputs.size());
  PredictionJob job{.count = static_cast<int>(inputs.size()),
                    .wanted = {.entropy = extras.entropy, .probabilities = extras.probabilities}};
  if (rules) job.rules = rules->rules;
  job.load = [&](int index) {
    try {
      return ensemble.input(read_picture(inputs[index].path, training).pixels, inputs[index].path);
    } catch (const Error& error) {
      faults[index] = error.what();
      return Tensor();
    }
  };
  job.use = [&](int index, const Tensor& image, const Readout& readout) {
    for (const OutputKind& kind : kinds) {
      write_file(output_path(options.out, inputs[index], kind), kind.encode(image, readout));
    }
    if (submission) rows[index] = submission->rows(inputs[index].name, readout.labels);
  };
  const Stopwatch stopwatch;
  predict_each(ensemble.predictor(), job);

  std::erase(faults, "");
  require(faults.empty(), "{} of the {} images could not be predicted{}:\n  {}", faults.size(), inputs.size(),
          submission ? ", so no submission was written" : "", fmt::join(faults, "\n  "));
  if (submission) write_file(options.submission, fmt::format("{}{}", submission->header(), fmt::join(rows, "")));
  return {.images = job.count, .rules_file = rules ? rules->file : "", .seconds = stopwatch.seconds()};
}

}  // namespace kerf
