// Masks as "start length" pairs, with pixels numbered from 1.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kerf/data/options.h"
#include "kerf/tensor/tensor.h"

namespace kerf {

/// Of a start or a length: far above any image, and far from overflow.
inline constexpr int64_t kMaxRunValue = int64_t{1} << 40;

struct Run {
  int64_t start = 0;  ///< from 0
  int64_t length = 0;

  int64_t end() const { return start + length; }
  bool operator==(const Run&) const = default;
};

/// A run that ends past the last pixel is an Error.
void require_run_fits(Run run, Size size);

/// Walks one channel of a u8 [H, W, channels] mask in the order in which runs count its pixels.
class RunCursor {
 public:
  RunCursor(const Tensor& mask, int channel, RunOrder order);

  /// Goes to the run's start, if it fits.
  void seek(Run run);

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
  Size size_;
  int64_t line_length_;
  int64_t step_;
  int64_t line_step_;
  int64_t line_ = 0;
  int64_t position_ = 0;
};

/// An empty cell, NaN and -1 give no runs. Anything but pairs of whole numbers is an Error that names the bad value.
std::vector<Run> parse_runs(std::string_view text);

/// Sets the runs' pixels to `value` in one channel of a u8 [H, W, channels] mask. A run past the end is an Error.
void paint_runs(std::span<const Run> runs, RunOrder order, const Tensor& mask, int channel, uint8_t value);

/// The reverse: the runs of `value` in one channel.
std::vector<Run> find_runs(const Tensor& mask, int channel, uint8_t value, RunOrder order);

/// The same pixels as ascending runs that neither touch nor overlap.
std::vector<Run> unite_runs(std::vector<Run> runs);

/// The pixels that equal `value` in one channel of a u8 [H, W, channels] mask on the CPU; "" if there are none.
std::string encode_runs(const Tensor& mask, int channel = 0, uint8_t value = 1, RunOrder order = RunOrder::columns);

}  // namespace kerf
