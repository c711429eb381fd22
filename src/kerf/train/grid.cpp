#include "kerf/train/grid.h"

#include <algorithm>
#include <set>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/train/run_folder.h"

namespace kerf {
namespace {

struct Axis {
  std::string setting;
  std::vector<std::string> values;
};

std::vector<Axis> parse_axes(const std::vector<std::string>& grid) {
  std::vector<Axis> axes;
  for (const std::string& word : grid) {
    const size_t equals = word.find('=');
    if (equals != std::string::npos) axes.push_back({word.substr(0, equals), {}});
    require<UsageError>(!axes.empty(), "--grid: expected SETTING=VALUE,VALUE..., got '{}'", word);
    axes.back().values.push_back(equals == std::string::npos ? word : word.substr(equals + 1));
  }
  return axes;
}

void set(Recipe& recipe, const std::string& name, const std::string& value) {
  Settings settings;
  recipe.declare(settings);
  std::vector<std::string> names(settings.all().size());
  std::ranges::transform(settings.all(), names.begin(), &Setting::name);
  try {
    settings.all()[index_of_choice(name, names)].set({value});
  } catch (const UsageError& error) {
    fail<UsageError>("--grid {}: {}", name, error.what());
  }
}

}  // namespace

std::vector<TrainOptions> expand_grid(const TrainOptions& base, const std::vector<std::string>& grid) {
  require<UsageError>(!base.run.out.empty(), "--out is missing: name a folder for the runs");
  std::vector<TrainOptions> runs{base};
  runs.front().run.out /= "";
  for (const Axis& axis : parse_axes(grid)) {
    std::vector<TrainOptions> crossed;
    for (const TrainOptions& options : runs) {
      for (std::string value : axis.values) {
        TrainOptions& varied = crossed.emplace_back(options);
        set(varied.recipe, axis.setting, value);
        std::ranges::replace(value, '/', '-');
        varied.run.out += fmt::format("{}{}={}", options.run.out.has_filename() ? "_" : "", axis.setting, value);
      }
    }
    runs = std::move(crossed);
  }

  // A mistake in the last run should not wait for the first ones.
  std::set<fs::path> folders;
  for (const TrainOptions& options : runs) {
    require<UsageError>(folders.insert(options.run.out).second, "--grid names the run {} twice", options.run.out);
    options.recipe.check();
    RunFolder::check_is_free(options.run);
  }
  return runs;
}

}  // namespace kerf
