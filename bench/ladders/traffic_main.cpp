// kerf_traffic: what each rung of the ladders asks of global memory. It needs no GPU.
#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/files.h"
#include "kerf/base/text.h"

#include "bench/ladders/traffic_table.h"
#include "bench/program.h"

namespace kerf::ladders {
namespace {

constexpr std::string_view kUsage =
    "kerf_traffic [LADDER...] [CHART.svg]\n\n"
    "Counts each rung's traffic with global memory on the emulator, for the ladders named or for all.\n"
    "docs/ladders.md explains the columns.\n";

Ladder ladder_named(const std::string& name) {
  std::vector<std::string> names;
  for (const Ladder& ladder : countable_ladders()) {
    if (ladder.name == name) return ladder;
    names.push_back(ladder.name);
  }
  fail<UsageError>("'{}' is neither a ladder nor a chart named *.svg; {}", name, suggest(name, names));
}

int show_traffic(const std::vector<std::string>& arguments) {
  if (std::ranges::count(arguments, "--help") > 0) {
    fmt::print("{}", kUsage);
    return 0;
  }
  std::vector<Ladder> chosen;
  std::optional<fs::path> chart;
  for (const std::string& argument : arguments) {
    if (argument.ends_with(".svg")) {
      require<UsageError>(!chart, "expected one chart, got a second: '{}'", argument);
      chart = argument;
    } else {
      chosen.push_back(ladder_named(argument));
    }
  }
  std::vector<CountedLadder> all;
  for (const Ladder& ladder : chosen.empty() ? countable_ladders() : chosen) {
    all.push_back(count_rungs(ladder));
    fmt::print("{}\n", traffic_table(all.back()));
  }
  if (chart) write_file(*chart, traffic_chart(all));
  return 0;
}

}  // namespace
}  // namespace kerf::ladders

int main(int argc, char** argv) {
  return kerf::exit_status_of([&] { return kerf::ladders::show_traffic({argv + 1, argv + argc}); });
}
