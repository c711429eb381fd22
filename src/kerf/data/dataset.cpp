#include "kerf/data/dataset.h"

#include <algorithm>
#include <map>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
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

std::string describe_sizes(const std::vector<Sample>& samples) {
  const auto [smallest, largest] = std::ranges::minmax(samples, {}, [](const Sample& s) { return s.size.area(); });
  const bool is_uniform = std::ranges::count(samples, smallest.size, &Sample::size) == std::ssize(samples);
  if (is_uniform) return to_text(smallest.size);
  return fmt::format("from {} to {}", to_text(smallest.size), to_text(largest.size));
}

}  // namespace

Dataset::Dataset(std::shared_ptr<const Survey> survey, Split split)
    : survey_(std::move(survey)), split_(std::move(split)) {}

Dataset Dataset::open(const fs::path& path, const DataOptions& options, const OpenOptions& how) {
  Dataset dataset = open_despite_problems(path, options, how);
  dataset.survey_->reading.findings.require_no_problems();
  return dataset;
}

Dataset Dataset::open_despite_problems(const fs::path& path, const DataOptions& options, const OpenOptions& how) {
  check_split_options(options.split);
  const std::shared_ptr<Survey> survey = survey_data(path, options, {.cache_bytes = how.cache_bytes});
  Split split;
  if (survey->samples.empty()) return Dataset(survey);
  doubt_labels(*survey);
  try {
    split = make_split(survey->samples, options.split, how.seed);
    doubt_split(split, *survey);
  } catch (const Error& error) {
    survey->reading.findings.problems.emplace_back(error.what());
  }
  return Dataset(survey, std::move(split));
}

const std::vector<Sample>& Dataset::samples() const { return survey_->samples; }
const std::vector<std::string>& Dataset::classes() const { return survey_->resolved.classes; }
bool Dataset::multilabel() const { return survey_->resolved.multilabel.value_or(false); }
const ImageFormat& Dataset::format() const { return survey_->format; }
Tensor Dataset::image(int index) const { return survey_->image(index); }
Tensor Dataset::mask(int index) const { return survey_->mask(index); }
void Dataset::drop_cache() const { survey_->cache.clear(); }
const DataOptions& Dataset::resolved() const { return survey_->resolved; }
const std::vector<std::string>& Dataset::warnings() const { return survey_->reading.findings.warnings; }
const std::vector<std::string>& Dataset::problems() const { return survey_->reading.findings.problems; }

std::vector<std::string> Dataset::description() const {
  std::vector<std::string> lines{"layout: " + survey_->reading.description};
  if (samples().empty()) return lines;
  std::string images = fmt::format("images: {}, {} (height x width)", size(), describe_sizes(samples()));
  if (format().channels > 0)
    images += fmt::format(", {} of {}", count_of(format().channels, "channel"), name_of(format().dtype));
  lines.push_back(images);
  lines.push_back(fmt::format("classes: {}, {} a pixel: {}", classes().size(), multilabel() ? "any number" : "one",
                              list_some(classes(), 24)));
  const std::vector<std::string>& notes = survey_->reading.findings.notes;
  lines.insert(lines.end(), notes.begin(), notes.end());
  if (!split_.origin.empty()) {
    lines.push_back(fmt::format("split: {} train, {} val, {} test; {}", split_.train.size(), split_.val.size(),
                                split_.test.size(), split_.origin));
  }
  return lines;
}

void Dataset::announce() const {
  for (const std::string& line : description()) log_line(line);
  for (const std::string& warning : warnings()) warn("{}", warning);
}

}  // namespace kerf
