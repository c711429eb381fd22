// What can be made of the JSON files that --benchmark_out writes.
#pragma once

#include <string>

#include "kerf/base/files.h"

#include "bench/harness.h"

namespace kerf::bench {

/// Puts the limits into the file that is about to be written.
void record_limits(Limits limits);

/// A table of the rows that both files have, with their times and how much faster the second is.
std::string compare_results(const fs::path& before, const fs::path& after);

/// An SVG plot of the rows with arithmetic: their rate against their arithmetic per byte, under the machine's limits.
std::string draw_roofline(const fs::path& file);

/// An SVG chart of the ladders' rows: what each rung gains, beside cuDNN and the machine's limits.
std::string draw_ladders(const fs::path& file);

}  // namespace kerf::bench
