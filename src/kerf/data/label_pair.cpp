#include "kerf/data/label_pair.h"

#include <algorithm>
#include <map>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/data/labels/class_map.h"
#include "kerf/data/layouts/names.h"
#include "kerf/data/layouts/pairing.h"
#include "kerf/data/survey.h"

namespace kerf {
namespace {

using Strings = std::vector<std::string>;

constexpr size_t kCacheBytes = size_t{1} << 29;

bool is_table(const fs::path& path) { return has_extension(path, ".csv") && !fs::is_directory(path); }

/// The image and the label of STEM_LABEL or LABEL/STEM. With no `labels` to go by, any will do.
std::optional<std::pair<std::string, std::string>> parse_layer_name(const fs::path& name, const Strings& labels) {
  const std::string stem = without_image_extension(name.native());
  const auto is_label = [&](const std::string& text) { return labels.empty() || find_label(labels, text); };
  // The longest label that is known, or else the shortest.
  for (size_t cut = labels.empty() ? stem.rfind('_') : stem.find('_'); cut != std::string::npos;
       cut = stem.find('_', cut + 1)) {
    const std::string label = stem.substr(cut + 1);
    const bool may_be_folder = labels.empty() && name.has_parent_path();
    if (is_label(label) && !may_be_folder) return std::pair(stem.substr(0, cut), label);
  }
  if (!name.has_parent_path()) return {};
  if (const std::string first = *name.begin(); is_label(first)) return std::pair(stem.substr(first.size() + 1), first);
  const fs::path folder = name.parent_path();
  if (!is_label(folder.filename())) return {};
  return std::pair(without_image_extension((folder.parent_path() / name.filename()).native()),
                   folder.filename().native());
}

/// What `kerf predict` may save beside a mask.
bool is_extra(const FoundFile& file) {
  const fs::path kind = file.name.stem().extension();
  return kind == ".overlay" || kind == ".entropy" || kind == ".probability";
}

/// A folder of masks without images. With several labels a pixel, it may hold a file for each.
Reading read_mask_folder(const fs::path& folder, const DataOptions& options, const Strings& labels) {
  std::vector<FoundFile> files = find_images(folder);
  std::erase_if(files, is_extra);
  const auto is_layer = [&](const FoundFile& file) { return parse_layer_name(file.name, labels).has_value(); };
  const auto may_be_layer = [](const FoundFile& file) { return parse_layer_name(file.name, {}).has_value(); };
  const bool has_layers = options.multilabel.value_or(false) && std::ranges::any_of(files, is_layer) &&
                          std::ranges::all_of(files, may_be_layer);
  Reading reading{.description = "masks in " + folder.native(),
                  .form = has_layers ? LabelForm::layers : LabelForm::masks};
  std::map<std::string, Entry> layered;
  for (const FoundFile& file : files) {
    if (!has_layers) {
      reading.entries.push_back({.name = file.name, .mask = file.path});
      continue;
    }
    // A model may know labels that this truth lacks.
    const auto [name, label] = *parse_layer_name(file.name, is_layer(file) ? labels : Strings());
    Entry& entry = layered.try_emplace(name, Entry{.name = name, .size_origin = file.path}).first->second;
    entry.regions.push_back(layer_file(label, file.path, options));
  }
  for (auto& [name, entry] : layered) reading.entries.push_back(std::move(entry));
  return reading;
}

Reading read_truth(const fs::path& path, const DataOptions& options, std::optional<Size> size) {
  if (is_table(path) && size) return read_run_length_table(path, options);
  Readings readings = is_image_name(path) ? Readings() : find_readings(path, options);
  if (readings.empty()) return read_mask_folder(path, options, GivenClasses(options).names);
  require<UsageError>(!is_table(path) || !readings.front().entries.empty(),
                      "{} holds run lengths, which need the images' size: pass --size HxW", path);
  if (readings.size() > 1) survey_data(path, options, {});  // stops if they differ
  return std::move(readings.front());
}

/// A name without its extension, or words such as _mask, in which a prediction and its truth may differ.
std::string key_of(const std::string& name) {
  const fs::path path = without_image_extension(name);
  const std::string stem = parse_name(path.filename().native()).rest;
  return stem.empty() ? path : path.parent_path() / stem;
}

/// For each entry of the truth, its prediction: the one whose name ends most alike.
std::vector<std::optional<size_t>> match_entries(const Reading& predicted, const Reading& truth, Findings& findings) {
  std::map<std::string, std::vector<size_t>> by_tail;
  for (size_t index = 0; index < predicted.entries.size(); ++index) {
    for (const std::string& tail : tails_of(key_of(predicted.entries[index].name))) by_tail[tail].push_back(index);
  }
  std::vector<std::optional<size_t>> matches;
  std::map<size_t, const Entry*> taken_by;
  for (const Entry& entry : truth.entries) {
    std::optional<size_t>& match = matches.emplace_back();
    for (const std::string& tail : tails_of(key_of(entry.name))) {
      const auto found = by_tail.find(tail);
      if (found == by_tail.end()) continue;
      // One of the two names must end in the whole of the other: a/1 is no prediction for b/1.
      std::vector<size_t> rivals = found->second;
      if (tail != key_of(entry.name))
        std::erase_if(rivals, [&](size_t i) { return key_of(predicted.entries[i].name) != tail; });
      if (rivals.empty()) continue;
      match = rivals.front();
      const std::string& name = predicted.entries[*match].name;
      if (rivals.size() > 1) {
        findings.problem("both {} and {} may be the prediction for {}", name, predicted.entries[rivals[1]].name,
                         entry.name);
      } else if (const auto [first, is_new] = taken_by.emplace(*match, &entry); !is_new) {
        findings.problem("{} may be the prediction for {} or for {}", name, first->second->name, entry.name);
      }
      break;
    }
  }
  return matches;
}

/// Puts the predictions in the truth's order. A table may leave out clean images; a folder may not.
void align(Reading& predicted, Reading& truth, bool is_truth_bare_table) {
  Findings findings;
  const std::vector<std::optional<size_t>> matches = match_entries(predicted, truth, findings);
  std::vector<bool> is_matched(predicted.entries.size());
  std::vector<Entry> aligned;
  int64_t absent = 0;
  for (size_t index = 0; index < matches.size(); ++index) {
    const std::string& name = truth.entries[index].name;
    if (matches[index]) {
      is_matched[*matches[index]] = true;
    } else if (predicted.layout == Layout::csv) {
      ++absent;
    } else {
      findings.problem("there is no prediction for {} among the {}", name, predicted.description);
    }
    aligned.push_back(matches[index] ? predicted.entries[*matches[index]] : Entry{.name = name});
  }

  Strings extra;
  for (size_t index = 0; index < is_matched.size(); ++index) {
    if (is_matched[index]) continue;
    extra.push_back(predicted.entries[index].name);
    if (!is_truth_bare_table) continue;
    aligned.push_back(predicted.entries[index]);
    truth.entries.push_back({.name = extra.back()});
  }
  require(matches.empty() || extra.empty() || extra.size() < is_matched.size(),
          "no prediction has the name of an image of the truth: {} and {} are the first of each",
          extra.empty() ? "" : extra.front(), truth.entries.empty() ? "" : truth.entries.front().name);
  findings.require_no_problems();
  if (absent > 0) warn("no predicted row for {}, taken as empty", count_of(absent, "image"));
  if (!extra.empty()) {
    warn("no truth for {}, {}: {}", count_of(std::ssize(extra), "prediction"),
         is_truth_bare_table ? "taken as clean" : "left out", list_some(extra));
  }
  predicted.entries = std::move(aligned);
}

void give_sizes(Reading& truth, const DataOptions& options, std::optional<Size> size) {
  for (Entry& entry : truth.entries) {
    if (!entry.image.empty() || !entry.mask.empty()) continue;
    const bool has_layer_files = truth.layout != Layout::csv;
    entry.size = has_layer_files ? read_mask_file(entry.size_origin, options.ignore_exif).values.nhwc().size() : size;
  }
}

std::shared_ptr<Survey> survey_prediction(Reading predicted, const Survey& truth, DataOptions options) {
  for (size_t index = 0; index < predicted.entries.size(); ++index) {
    predicted.entries[index].size = truth.samples[index].size;
    predicted.entries[index].size_origin = "the truth for " + truth.samples[index].name;
  }
  options.multilabel = truth.resolved.multilabel;
  if (predicted.form == LabelForm::masks && truth.reading.form != LabelForm::masks) {
    options.map.clear();  // they speak of the truth's labels, which masks do not have
    options.void_labels.clear();
  } else if (predicted.form == LabelForm::masks && options.colors.empty()) {
    predicted.names = truth.reading.names;
  }
  return std::make_shared<Survey>(std::move(predicted), options, SurveyOptions{kCacheBytes, true});
}

}  // namespace

LabelPair open_label_pair(const fs::path& predicted_path, const fs::path& truth_path, const DataOptions& given,
                          std::optional<Size> size) {
  require<UsageError>(!size || size->area() <= kMaxImagePixels, "--size: the limit is {} pixels", kMaxImagePixels);
  DataOptions options = given;
  options.skip_unreadable = false;  // a score must not improve by what is missing
  Reading truth = read_truth(truth_path, options, size);
  if (truth.form == LabelForm::layers) options.multilabel = options.multilabel.value_or(true);
  Strings labels = labels_of(truth);
  std::ranges::copy(GivenClasses(options).names, std::back_inserter(labels));
  Reading predicted = is_table(predicted_path) ? read_run_length_table(predicted_path, options)
                                               : read_mask_folder(predicted_path, options, labels);
  truth.findings.append({.problems = predicted.findings.problems});
  truth.findings.require_no_problems();

  align(predicted, truth, is_table(truth_path) && size);
  give_sizes(truth, options, size);
  if (truth.form == LabelForm::layers && options.classes.empty()) {
    // A label that only the prediction uses is still a class, and all wrong.
    std::ranges::copy(labels_of(predicted), std::back_inserter(labels));
    truth.names = sort_labels(labels);
  }
  const auto survey_truth = [&] {
    auto survey = std::make_shared<Survey>(truth, options, SurveyOptions{.cache_bytes = kCacheBytes});
    survey->reading.findings.require_no_problems();
    return survey;
  };
  std::shared_ptr<Survey> true_side = survey_truth();
  DataOptions numbered = options;
  numbered.classes = true_side->resolved.classes;
  numbered.labels = true_side->resolved.labels;
  std::shared_ptr<Survey> predicted_side = survey_prediction(predicted, *true_side, numbered);

  // Masks that were never told their classes may have fewer than the prediction.
  const bool are_classes_open = truth.form == LabelForm::masks && options.classes.empty() && options.colors.empty();
  if (!predicted_side->reading.findings.problems.empty() && are_classes_open) {
    const std::shared_ptr<Survey> unbound = survey_prediction(predicted, *true_side, options);
    if (unbound->resolved.classes.size() > numbered.classes.size()) {
      predicted_side = unbound;
      options.classes = unbound->resolved.classes;
      options.mask_values = true_side->resolved.mask_values;
      true_side = survey_truth();
    }
  }
  predicted_side->reading.findings.require_no_problems();
  return {.predicted = Dataset(predicted_side), .truth = Dataset(true_side)};
}

}  // namespace kerf
