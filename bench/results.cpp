#include "bench/results.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include <benchmark/benchmark.h>
#include <nlohmann/json.hpp>

#include "kerf/base/error.h"
#include "kerf/base/settings.h"
#include "kerf/base/text.h"

#include "bench/ladders/chart.h"
#include "bench/plot.h"

namespace kerf::bench {
namespace {

struct Result {
  std::string name;
  double microseconds;
  double flops;  // a second, as are the bytes
  double bytes;
  double share_of_limit;

  bool is_nvidias() const { return name.ends_with("/cudnn") || name.ends_with("/cublas"); }
};

struct Results {
  std::string compute;
  Limits limits;
  std::vector<Result> rows;  // of a repeated row, the fastest

  const Result* find(const std::string& name) const {
    const auto found = std::ranges::find(rows, name, &Result::name);
    return found == rows.end() ? nullptr : &*found;
  }
};

Results read_results(const fs::path& file) {
  Results results;
  try {
    const auto json = nlohmann::json::parse(read_file(file));
    results.compute = json.at("context").at("compute");
    from_text(json.at("context").at("limit_flops"), results.limits.flops);
    from_text(json.at("context").at("limit_bytes"), results.limits.bytes);
    for (const nlohmann::json& row : json.at("benchmarks")) {
      if (row.contains("error_occurred") || row.at("run_type") != "iteration") continue;
      const std::string name = row.at("run_name");
      const Result result{.name = name.substr(0, name.rfind("/real_time")),
                          .microseconds = row.at("real_time"),
                          .flops = row.at("TFLOP/s").get<double>() * 1e12,
                          .bytes = row.at("GB/s").get<double>() * 1e9,
                          .share_of_limit = row.at("%limit").get<double>() / 100};
      if (results.rows.empty() || results.rows.back().name != result.name) results.rows.push_back(result);
      if (result.microseconds < results.rows.back().microseconds) results.rows.back() = result;
    }
  } catch (const nlohmann::json::exception& error) {
    fail("{}: expected what kerf_bench writes with --benchmark_out ({})", file, error.what());
  }
  return results;
}

Html draw_grid(const LogAxis& x, const LogAxis& y) {
  Html grid = draw_decades(x, y.from, y.to);
  grid += label_decades(x, y.from + 18);
  for (int decade = y.first; decade <= y.last; ++decade) {
    const double value = std::pow(10, decade);
    grid += markup("<path d='M{1} {0:.1f}H{2}' stroke='#ddd'/><text x='{3}' y='{0:.1f}'>{4:g}</text>\n", y(value),
                   x.from, x.to, x.from - 24, value / 1e12);
  }
  return grid;
}

}  // namespace

void record_limits(Limits limits) {
  benchmark::AddCustomContext("limit_flops", fmt::format("{:.4g}", limits.flops));
  benchmark::AddCustomContext("limit_bytes", fmt::format("{:.4g}", limits.bytes));
}

std::string compare_results(const fs::path& before, const fs::path& after) {
  const Results first = read_results(before);
  const Results second = read_results(after);
  std::string table = fmt::format("{:>12} {:>12} {:>8}  row\n", "before, us", "after, us", "speed-up");
  double log_sum = 0;
  int count = 0;
  for (const Result& row : second.rows) {
    const Result* earlier = first.find(row.name);
    if (earlier == nullptr) continue;
    const double gain = earlier->microseconds / row.microseconds;
    table += fmt::format("{:12.1f} {:12.1f} {:8.2f}  {}\n", earlier->microseconds, row.microseconds, gain, row.name);
    log_sum += std::log(gain);
    ++count;
  }
  require(count > 0, "{} and {} have no row in common", before, after);
  return table + fmt::format("{:34.2f}  geometric mean of {} rows; {} are in only one file\n",
                             std::exp(log_sum / count), count, first.rows.size() + second.rows.size() - 2 * count);
}

std::string draw_roofline(const fs::path& file) {
  Results results = read_results(file);
  std::erase_if(results.rows, [](const Result& row) { return row.flops == 0; });
  require(!results.rows.empty(), "{} has no row with arithmetic; time some convolutions", file);
  const Limits limits = results.limits;
  const double ridge = limits.flops / limits.bytes;
  std::vector<double> intensities{ridge};
  std::vector<double> rates{limits.flops};
  for (const Result& row : results.rows) {
    intensities.push_back(row.flops / row.bytes);
    rates.push_back(row.flops);
  }
  const LogAxis x(intensities, 80, 770);
  const double least_intensity = std::pow(10, x.first);
  rates.push_back(least_intensity * limits.bytes);
  const LogAxis y(rates, 440, 30);

  Html shapes = markup(
      "<text x='425' y='485'>FLOP per byte</text><text transform='rotate(-90)' x='-235' y='20'>TFLOP/s</text>\n"
      "<text x='720' y='20' fill='{}'>kerf</text><text x='660' y='20' fill='{}'>NVIDIA</text>\n",
      kOwnColor, kNvidiaColor);
  shapes += draw_grid(x, y);
  shapes += markup("<path d='M{} {:.1f}L{:.1f} {:.1f}H{}' fill='none' stroke='black' stroke-width='2'/>\n", x.from,
                   y(least_intensity * limits.bytes), x(ridge), y(limits.flops), x.to);
  for (const Result& row : results.rows) {
    shapes += markup("<circle cx='{:.1f}' cy='{:.1f}' r='4' fill='{}' opacity='0.7'><title>{}</title></circle>\n",
                     x(row.flops / row.bytes), y(row.flops), row.is_nvidias() ? kNvidiaColor : kOwnColor, row.name);
  }
  return svg_file(500, shapes);
}

std::string draw_ladders(const fs::path& file) {
  const Results results = read_results(file);
  ladders::ClimbChart chart{.caption = fmt::format("Times on {}. The least is at the card's limit.", results.compute),
                            .unit = "µs"};
  for (const Result& row : results.rows) {
    const std::vector<std::string> path = split(row.name, '/');
    if (path.size() != 3 || path[0] != "ladder") continue;
    if (chart.climbs.empty() || chart.climbs.back().title != path[1]) {
      chart.climbs.push_back({.title = path[1], .least = row.microseconds * row.share_of_limit});
    }
    chart.climbs.back().bars.push_back({.name = path[2], .value = row.microseconds, .is_baseline = row.is_nvidias()});
  }
  require(!chart.climbs.empty(), "{} has no rung of a ladder; time them with --ladders", file);
  return draw(chart);
}

}  // namespace kerf::bench
