#include "kerf/data/run_length.h"

#include <algorithm>
#include <iterator>

#include "kerf/base/error.h"
#include "kerf/base/text.h"

namespace kerf {
namespace {

constexpr int64_t kLargestValue = int64_t{1} << 40;  // far above any image, and far from overflow

bool means_empty(std::string_view text) {
  return text.empty() || text == "-1" || (text.size() == 3 && lowercase(text) == "nan");
}

std::vector<int64_t> parse_values(std::string_view text) {
  std::vector<int64_t> values;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n"));
    const std::optional<int64_t> value = parse_number<int64_t>(word);
    require(value && *value >= 0 && *value <= kLargestValue,
            "expected 'start length' pairs of whole numbers, got '{}'", word.substr(0, 30));
    values.push_back(*value);
    text = trim(text.substr(word.size()));
  }
  return values;
}

/// Walks one channel of a mask in the order in which runs count its pixels.
class Cursor {
 public:
  Cursor(const Tensor& mask, int channel, RunOrder order, int64_t start) {
    const Nhwc shape = mask.nhwc();
    const bool by_columns = order == RunOrder::columns;
    line_length_ = by_columns ? shape.h : shape.w;
    step_ = by_columns ? shape.w * shape.c : shape.c;
    line_step_ = by_columns ? shape.c : shape.w * shape.c;
    first_ = mask.span<uint8_t>().data() + channel;
    line_ = start / line_length_;
    position_ = start % line_length_;
  }

  uint8_t& next() {
    uint8_t& pixel = first_[line_ * line_step_ + position_ * step_];
    if (++position_ == line_length_) {
      position_ = 0;
      ++line_;
    }
    return pixel;
  }

 private:
  uint8_t* first_;
  int64_t line_length_;
  int64_t step_;
  int64_t line_step_;
  int64_t line_;
  int64_t position_;
};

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
  const auto overlap = [](Run a, Run b) { return a.start + a.length > b.start; };
  if (const auto run = std::ranges::adjacent_find(runs, overlap); run != runs.end()) {
    fail("the runs '{} {}' and '{} {}' overlap; expected each start to count from the first pixel", run[0].start + 1,
         run[0].length, run[1].start + 1, run[1].length);
  }
  return runs;
}

void paint_runs(std::span<const Run> runs, RunOrder order, const Tensor& mask, int channel, uint8_t value) {
  const Size size = mask.nhwc().size();
  for (const Run& run : runs) {
    require(run.start + run.length <= size.area(),
            "the run '{} {}' ends past pixel {}, the last of an image {} wide and {} high", run.start + 1, run.length,
            size.area(), size.width, size.height);
    Cursor cursor(mask, channel, order, run.start);
    for (int64_t i = 0; i < run.length; ++i) cursor.next() = value;
  }
}

Tensor decode_runs(std::string_view text, Size size, RunOrder order) {
  Tensor mask = Tensor::zeros({size.height, size.width, 1}, DType::u8);
  paint_runs(parse_runs(text), order, mask, 0, 1);
  return mask;
}

std::string encode_runs(const Tensor& mask, int channel, uint8_t value, RunOrder order) {
  const int64_t pixels = mask.nhwc().pixels();
  Cursor cursor(mask, channel, order, 0);
  std::string text;
  int64_t length = 0;
  for (int64_t pixel = 0; pixel <= pixels; ++pixel) {
    if (pixel < pixels && cursor.next() == value) {
      ++length;
    } else if (length > 0) {
      fmt::format_to(std::back_inserter(text), "{}{} {}", text.empty() ? "" : " ", pixel - length + 1, length);
      length = 0;
    }
  }
  return text;
}

}  // namespace kerf
