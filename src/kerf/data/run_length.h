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

struct Run {
  int64_t start = 0;  ///< from 0
  int64_t length = 0;

  bool operator==(const Run&) const = default;
};

/// An empty cell, NaN and -1 give no runs. Anything but pairs of whole numbers is an Error that names the bad value.
std::vector<Run> parse_runs(std::string_view text);

/// Sets the runs' pixels to `value` in one channel of a u8 [H, W, channels] mask. A run past the end is an Error.
void paint_runs(std::span<const Run> runs, RunOrder order, const Tensor& mask, int channel, uint8_t value);

/// A u8 [H, W, 1] mask of 0 and 1.
Tensor decode_runs(std::string_view text, Size size, RunOrder order = RunOrder::columns);

/// The pixels that equal `value` in one channel of a u8 [H, W, channels] mask on the CPU; "" if there are none.
std::string encode_runs(const Tensor& mask, int channel = 0, uint8_t value = 1, RunOrder order = RunOrder::columns);

}  // namespace kerf
