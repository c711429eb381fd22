// Labels and splits that can be read, but are probably not what the user means.
#include <algorithm>
#include <map>

#include "kerf/data/components.h"
#include "kerf/data/survey.h"

namespace kerf {
namespace {

int64_t classes_in(const Sample& sample) { return std::ssize(sample.pixels) - std::ranges::count(sample.pixels, 0); }

/// In real classes some come in several pieces; instance ids number each piece anew.
void doubt_instance_ids(Survey& survey) {
  constexpr int kManyClasses = 12;
  if (survey.reading.form != LabelForm::masks) return;
  const auto busiest = std::ranges::max_element(survey.samples, {}, classes_in);
  const int64_t present = classes_in(*busiest);
  if (present < kManyClasses) return;
  const int index = static_cast<int>(busiest - survey.samples.begin());
  const auto areas = component_areas(survey.mask(index), std::ssize(busiest->pixels), *survey.resolved.multilabel);
  const int64_t in_one_piece = std::ranges::count(areas, 1, &std::vector<int64_t>::size);
  if (10 * in_one_piece < 8 * present) return;
  survey.reading.findings.warn(
      "the masks look like instance ids, not classes: {} holds {} values, {} of them as a single piece. To make one "
      "class of all objects, pass --map 1-65535:1",
      survey.reading.entries[index].mask, present, in_one_piece);
}

/// Such as "crack" and "crack.", or "oil stain" and "oil_stain".
void doubt_similar_names(const std::vector<std::string>& classes, Findings& findings) {
  std::map<std::string, std::string> first_of;
  for (const std::string& name : classes) {
    std::string letters = name;
    std::erase_if(letters, [](char letter) { return std::string_view(" ._-").find(letter) != std::string_view::npos; });
    const auto [first, is_new] = first_of.emplace(letters, name);
    if (!is_new)
      findings.warn("'{0}' and '{1}' are two classes; if they are one, pass --map '{1}:{0}'", first->second, name);
  }
}

/// How many pixels of ascending runs have one of another run `distance` further on.
int64_t pixels_with_neighbour(std::span<const Run> runs, int64_t distance) {
  int64_t pixels = 0;
  for (size_t moved = 0, other = 0; moved < runs.size() && other < runs.size();) {
    const Run shifted{runs[moved].start + distance, runs[moved].length};
    const int64_t shared = std::min(shifted.end(), runs[other].end()) - std::max(shifted.start, runs[other].start);
    if (moved != other && shared > 0) pixels += shared;
    ++(shifted.end() < runs[other].end() ? moved : other);
  }
  return pixels;
}

/// A shape's runs lie side by side, one line of the image apart. Read the wrong way, they scatter into stripes.
void doubt_run_order(Survey& survey) {
  constexpr int64_t kLeastEvidence = 1000;  // pixels
  if (survey.reading.layout != Layout::csv) return;
  const bool by_columns = survey.resolved.run_order == RunOrder::columns;
  int64_t area = 0;
  int64_t joined = 0;
  int64_t joined_otherwise = 0;
  for (size_t index = 0; index < survey.samples.size(); ++index) {
    const Size size = survey.samples[index].size;
    for (const Region& region : survey.reading.entries[index].regions) {
      const std::vector<Run> runs = region.runs(size);
      for (const Run& run : runs) area += run.length;
      joined += pixels_with_neighbour(runs, by_columns ? size.height : size.width);
      joined_otherwise += pixels_with_neighbour(runs, by_columns ? size.width : size.height);
    }
  }
  if (joined_otherwise < std::max({kLeastEvidence, 2 * joined, area / 2})) return;
  survey.reading.findings.problem(
      "the {0} make scattered stripes along {1}, but solid shapes along {2}. Pass --run-order {2}",
      survey.reading.description, by_columns ? "columns" : "rows", by_columns ? "rows" : "columns");
}

}  // namespace

void doubt_labels(Survey& survey) {
  Findings& findings = survey.reading.findings;
  const auto is_all_void = [](const Sample& sample) { return sample.void_pixels == sample.size.area(); };
  if (std::ranges::all_of(survey.samples, is_all_void)) {
    findings.problem("every pixel is void, so there is nothing to learn or score. Check --void and --map");
  }
  for (const Sample& sample : survey.samples) {
    if (sample.gaps > 0) findings.warn("{} has {} NaN or infinite pixels, which are void", sample.path, sample.gaps);
  }
  doubt_similar_names(survey.resolved.classes, findings);
  doubt_instance_ids(survey);
  doubt_run_order(survey);
}

void doubt_split(const Split& split, Survey& survey) {
  Findings& findings = survey.reading.findings;
  const std::vector<Sample>& samples = survey.samples;
  std::vector<std::string> unlearnt;
  for (size_t label = 0; label < survey.resolved.classes.size(); ++label) {
    const auto holds = [&](int index) { return samples[index].pixels[label] > 0; };
    if (std::ranges::none_of(split.train, holds)) unlearnt.push_back(survey.resolved.classes[label]);
  }
  if (!unlearnt.empty()) {
    findings.warn("no training image has {}: {}", count_of(std::ssize(unlearnt), "class"), list_some(unlearnt));
  }

  std::map<uint64_t, std::pair<std::string_view, int>> first_seen;
  std::vector<std::string> leaks;
  for (const std::string_view name : {"train", "val", "test"}) {
    for (const int index : split.named(name)) {
      const auto [other_split, other] = first_seen.emplace(samples[index].digest, std::pair(name, index)).first->second;
      if (other_split == name) continue;
      leaks.push_back(fmt::format("{} ({}) = {} ({})", samples[other].name, other_split, samples[index].name, name));
    }
  }
  if (leaks.empty()) return;
  findings.warn("the same image is in two splits, which flatters the scores: {}", list_some(leaks, 20));
}

}  // namespace kerf
