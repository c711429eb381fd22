#include "bench/results.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include <benchmark/benchmark.h>
#include <nlohmann/json.hpp>

#include "kerf/base/error.h"
#include "kerf/base/settings.h"
#include "kerf/eval/page/html.h"

namespace kerf::bench {
namespace {

struct Result {
  std::string name;
  double microseconds;
  double flops;  // a second, as are the bytes
  double bytes;
};

struct Results {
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
    from_text(json.at("context").at("limit_flops"), results.limits.flops);
    from_text(json.at("context").at("limit_bytes"), results.limits.bytes);
    for (const nlohmann::json& row : json.at("benchmarks")) {
      if (row.contains("error_occurred") || row.at("run_type") != "iteration") continue;
      const std::string name = row.at("run_name");
      const Result result{.name = name.substr(0, name.rfind("/real_time")),
                          .microseconds = row.at("real_time"),
                          .flops = row.at("TFLOP/s").get<double>() * 1e12,
                          .bytes = row.at("GB/s").get<double>() * 1e9};
      if (results.rows.empty() || results.rows.back().name != result.name) results.rows.push_back(result);
      if (result.microseconds < results.rows.back().microseconds) results.rows.back() = result;
    }
  } catch (const nlohmann::json::exception& error) {
    fail("{}: expected what kerf_bench writes with --benchmark_out ({})", file, error.what());
  }
  return results;
}

// Whole decades, from `from` to `to` on the page.
struct LogAxis {
  int first;
  int last;
  double from;
  double to;

  LogAxis(const std::vector<double>& values, double start, double end)
      : first(static_cast<int>(std::ceil(std::log10(std::ranges::min(values)))) - 1),
        last(static_cast<int>(std::floor(std::log10(std::ranges::max(values)))) + 1),
        from(start),
        to(end) {}

  double operator()(double value) const { return std::lerp(from, to, (std::log10(value) - first) / (last - first)); }
};

std::string draw_grid(const LogAxis& x, const LogAxis& y) {
  std::string svg;
  for (int decade = x.first; decade <= x.last; ++decade) {
    const double value = std::pow(10, decade);
    svg += fmt::format("<path d='M{0:.1f} {1}V{2}' stroke='#ddd'/><text x='{0:.1f}' y='{3}'>{4:g}</text>\n", x(value),
                       y.from, y.to, y.from + 18, value);
  }
  for (int decade = y.first; decade <= y.last; ++decade) {
    const double value = std::pow(10, decade);
    svg += fmt::format("<path d='M{1} {0:.1f}H{2}' stroke='#ddd'/><text x='{3}' y='{0:.1f}'>{4:g}</text>\n", y(value),
                       x.from, x.to, x.from - 24, value / 1e12);
  }
  return svg;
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

  std::string svg =
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 800 500' font-family='sans-serif' font-size='13' "
      "text-anchor='middle'>\n<rect width='800' height='500' fill='white'/>\n"
      "<text x='425' y='485'>FLOP per byte</text><text transform='rotate(-90)' x='-235' y='20'>TFLOP/s</text>\n"
      "<text x='720' y='20' fill='#1565c0'>kerf</text><text x='660' y='20' fill='#e07b00'>NVIDIA</text>\n";
  svg += draw_grid(x, y);
  svg += fmt::format("<path d='M{} {:.1f}L{:.1f} {:.1f}H{}' fill='none' stroke='black' stroke-width='2'/>\n", x.from,
                     y(least_intensity * limits.bytes), x(ridge), y(limits.flops), x.to);
  for (const Result& row : results.rows) {
    svg += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='4' fill='{}' opacity='0.7'><title>{}</title></circle>\n",
                       x(row.flops / row.bytes), y(row.flops),
                       row.name.ends_with("/cudnn") || row.name.ends_with("/cublas") ? "#e07b00" : "#1565c0",
                       Html::escape(row.name).source());
  }
  return svg + "</svg>\n";
}

}  // namespace kerf::bench
