#include "kerf/data/dataset.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/data/survey.h"

namespace kerf {
namespace {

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
  const size_t cache_bytes = std::min(how.cache_bytes, memory_bytes(Device::cpu) / 4);
  const std::shared_ptr<Survey> survey = survey_data(path, options, {.cache_bytes = cache_bytes});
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
