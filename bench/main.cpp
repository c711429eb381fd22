// kerf_bench: times each kernel alone. docs/benchmarks.md is its manual.
#include <algorithm>
#include <span>

#include <benchmark/benchmark.h>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/require_range.h"
#include "kerf/base/text.h"
#include "kerf/kernels/conv/cudnn.h"
#include "kerf/tensor/labels.h"
#include "kerf/train/profile/limit_options.h"

#include "bench/harness.h"
#include "bench/program.h"
#include "bench/results.h"
#include "bench/rows.h"

namespace kerf::bench {
namespace {

struct Options {
  ComputeOptions compute;
  Sizes sizes;
  std::string conv;
  bool all = false;
  bool ladders = false;
  bool list = false;
  int rotate_mib = 256;
  LimitOptions limits;

  Settings settings() {
    Settings described;
    compute.declare(described);
    described.add("batch", sizes.batch, "N", "in place of each workload's own");
    described.add("size", sizes.image, "HxW", "in place of each workload's own");
    described.add("parameters", sizes.parameters, "N", "that the optimiser updates");
    described.add("conv", conv, "N,H,W,C,K,TAPS,STRIDE,DILATION", "time this convolution alone");
    described.add("all", all, "", "every listed implementation, not only the one that a model would run");
    described.add("ladders", ladders, "", "time the rungs of the kernel ladders instead");
    described.add("list", list, "", "name the rows, and time nothing");
    described.add("rotate-mib", rotate_mib, "N", "the memory that a row's buffers take turns in");
    limits.declare(described);
    return described;
  }
};

void print_help() {
  fmt::print("kerf_bench [--NAME=VALUE...]\nkerf_bench compare BEFORE.json AFTER.json\n");
  fmt::print("kerf_bench roofline|ladders RESULTS.json PLOT.svg\n\n");
  Options options;
  const Settings settings = options.settings();
  for (const Setting& setting : settings.all()) {
    const std::string value = setting.kind == Setting::Kind::flag ? "" : "=" + setting.placeholder;
    fmt::print("  --{:38} {}\n", setting.name + value, setting.help);
  }
  fmt::print("\nAnd those of Google Benchmark:\n");
  benchmark::PrintDefaultHelp();
}

// They have the form of Google Benchmark's own, which are gone by now.
Options parse_options(std::span<char*> arguments) {
  Options options;
  const Settings settings = options.settings();
  for (const std::string argument : arguments) {
    const size_t equals = argument.find('=');
    const auto is_named = [&](const Setting& setting) { return "--" + setting.name == argument.substr(0, equals); };
    const auto setting = std::ranges::find_if(settings.all(), is_named);
    require<UsageError>(setting != settings.all().end(), "unknown option '{}'; see --help", argument);
    const bool has_value = equals != std::string::npos;
    require<UsageError>(has_value || setting->kind == Setting::Kind::flag, "expected {}={}", argument,
                        setting->placeholder);
    setting->set({has_value ? argument.substr(equals + 1) : "true"});
  }
  require_positive("batch", options.sizes.batch);
  require_positive("rotate-mib", options.rotate_mib);
  require<UsageError>(options.sizes.parameters > 0 && options.sizes.parameters % kChannelMultiple == 0,
                      "--parameters: expected a multiple of {}", kChannelMultiple);
  require<UsageError>(!options.ladders || (options.conv.empty() && options.compute.precision != Precision::f32),
                      "the ladders have problems of their own, in bf16; leave out --conv and --precision");
  return options;
}

kernels::ConvShape parse_convolution(const std::string& text) {
  std::vector<int> numbers;
  for (const std::string& part : split(text, ',')) numbers.push_back(parse_number<int>(part).value_or(0));
  require<UsageError>(numbers.size() == 8 && std::ranges::min(numbers) > 0,
                      "--conv: expected N,H,W,C,K,TAPS,STRIDE,DILATION, all above 0, got '{}'", text);
  const kernels::ConvShape shape =
      padded_convolution({numbers[0], numbers[1], numbers[2], numbers[3]}, numbers[4],
                         {.taps = numbers[5], .stride = numbers[6], .dilation = numbers[7]});
  require<UsageError>(shape.channels % kChannelMultiple == 0 && shape.filters % kChannelMultiple == 0,
                      "--conv: C and K must be multiples of {}", kChannelMultiple);
  return shape;
}

std::vector<Row> list_rows(const Options& options, Compute compute) {
  const ConvChoice choice{.every_implementation = options.all,
                          .with_cudnn = options.compute.kernels == KernelSource::cudnn};
  if (options.ladders) return ladder_rows(options.sizes, compute, choice.with_cudnn);
  if (!options.conv.empty()) return convolution_rows({{"own", parse_convolution(options.conv)}}, compute, choice);
  std::vector<Row> rows = convolution_rows(workload_layers(options.sizes), compute, choice);
  std::ranges::move(attention_rows(options.sizes, compute, options.all), std::back_inserter(rows));
  std::ranges::move(streaming_rows(options.sizes, compute), std::back_inserter(rows));
  std::ranges::move(light_layer_rows(options.sizes, compute), std::back_inserter(rows));
  return rows;
}

double flops_of_cudnn_or_own(Compute compute) {
  kernels::use_cudnn(true);
  const double of_cudnn = measure_flops(compute);
  kernels::use_cudnn(false);
  return std::max(of_cudnn, measure_flops(compute));
}

int time_kernels(const Options& options) {
  const Compute compute = options.compute.resolve();
  const std::vector<Row> rows = list_rows(options, compute);
  if (options.list) {
    for (const Row& row : rows) fmt::print("{}\n", row.name);
    return 0;
  }
  const Harness harness(compute.device, static_cast<double>(options.rotate_mib) * (1 << 20));
  const bool with_cudnn = options.compute.kernels == KernelSource::cudnn;
  const Limits limits = options.limits.resolve(compute, with_cudnn ? flops_of_cudnn_or_own : measure_flops);
  benchmark::AddCustomContext("compute", compute.text());
  record_limits(limits);
  return harness.run(rows, limits) == 0 ? 0 : 1;
}

int run(int argc, char** argv) {
  const std::string_view command = argc > 1 ? argv[1] : "";
  if (command == "compare" || command == "roofline" || command == "ladders") {
    require<UsageError>(argc == 4, "{} takes two files; see --help", command);
    if (command == "compare") {
      fmt::print("{}", compare_results(argv[2], argv[3]));
    } else {
      require<UsageError>(fs::path(argv[3]).extension() == ".svg", "expected a plot named *.svg, got '{}'", argv[3]);
      write_file(argv[3], command == "roofline" ? draw_roofline(argv[2]) : draw_ladders(argv[2]));
    }
    return 0;
  }
  benchmark::Initialize(&argc, argv, print_help);
  return time_kernels(parse_options({argv + 1, argv + argc}));
}

}  // namespace
}  // namespace kerf::bench

int main(int argc, char** argv) {
  return kerf::exit_status_of([&] { return kerf::bench::run(argc, argv); });
}
