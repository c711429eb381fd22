#include "kerf/data/run_length.h"

#include <algorithm>
#include <iterator>

#include "kerf/base/error.h"
#include "kerf/base/text.h"

namespace kerf {
namespace {

bool means_empty(std::string_view text) {
  return text.empty() || text == "-1" || (text.size() == 3 && lowercase(text) == "nan");
}

std::vector<int64_t> parse_values(std::string_view text) {
  std::vector<int64_t> values;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n"));
    const std::optional<int64_t> value = parse_number<int64_t>(word);
    require(value && *value >= 0 && *value <= kMaxRunValue, "expected 'start length' pairs of whole numbers, got '{}'",
            word.substr(0, 30));
    values.push_back(*value);
    text = trim(text.substr(word.size()));
  }
  return values;
}

}  // namespace

std::vector<Run> parse_runs(std::string_view text) {
  text = trim(text);
  if (means_empty(text)) return {};
  const std::vector<int64_t> values = parse_values(text);
  require(values.size() % 2 == 0, "expected 'start length' pairs, got an odd number of values ({}), the last being {}",
          values.size(), values.back());
  std::vector<Run> runs;
  for (size_t i = 0; i < values.size(); i += 2) {
    require(values[i] > 0, "the run '0 {}' starts at 0, but pixels are numbered from 1", values[i + 1]);
    runs.push_back({.start = values[i] - 1, .length = values[i + 1]});
  }

  // Runs that overlap are most likely another dialect, such as offsets from the run before.
  std::ranges::sort(runs, {}, &Run::start);
  const auto overlap = [](Run a, Run b) { return a.end() > b.start; };
  if (const auto run = std::ranges::adjacent_find(runs, overlap); run != runs.end()) {
    fail("the runs '{} {}' and '{} {}' overlap; expected each start to count from the first pixel", run[0].start + 1,
         run[0].length, run[1].start + 1, run[1].length);
  }
  return runs;
}

void require_run_fits(Run run, Size size) {
  require(run.end() <= size.area(), "the run '{} {}' ends past pixel {}, the last of an image {} wide and {} high",
          run.start + 1, run.length, size.area(), size.width, size.height);
}

RunCursor::RunCursor(const Tensor& mask, int channel, RunOrder order) : first_(mask.span<uint8_t>().data() + channel) {
  const Nhwc shape = mask.nhwc();
  const int64_t row_step = int64_t{shape.w} * shape.c;
  const bool by_columns = order == RunOrder::columns;
  size_ = shape.size();
  line_length_ = by_columns ? shape.h : shape.w;
  step_ = by_columns ? row_step : shape.c;
  line_step_ = by_columns ? shape.c : row_step;
}

void RunCursor::seek(Run run) {
  require_run_fits(run, size_);
  line_ = run.start / line_length_;
  position_ = run.start % line_length_;
}

void paint_runs(std::span<const Run> runs, RunOrder order, const Tensor& mask, int channel, uint8_t value) {
  RunCursor cursor(mask, channel, order);
  for (const Run& run : runs) {
    cursor.seek(run);
    for (int64_t i = 0; i < run.length; ++i) cursor.next() = value;
  }
}

std::vector<Run> find_runs(const Tensor& mask, int channel, uint8_t value, RunOrder order) {
  const int64_t pixels = mask.nhwc().pixels();
  RunCursor cursor(mask, channel, order);
  std::vector<Run> runs;
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    if (cursor.next() != value) continue;
    if (runs.empty() || runs.back().end() != pixel) runs.push_back({.start = pixel});
    ++runs.back().length;
  }
  return runs;
}

std::vector<Run> unite_runs(std::vector<Run> runs) {
  std::ranges::sort(runs, {}, &Run::start);
  std::vector<Run> united;
  for (const Run& run : runs) {
    if (united.empty() || united.back().end() < run.start) united.push_back(run);
    united.back().length = std::max(united.back().end(), run.end()) - united.back().start;
  }
  return united;
}

std::string encode_runs(const Tensor& mask, int channel, uint8_t value, RunOrder order) {
  std::string text;
  for (const Run& run : find_runs(mask, channel, value, order)) {
    fmt::format_to(std::back_inserter(text), "{}{} {}", text.empty() ? "" : " ", run.start + 1, run.length);
  }
  return text;
}

}  // namespace kerf
