#include "kerf/cli/installation.h"

#include <algorithm>
#include <vector>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/base/version.h"
#include "kerf/tensor/device.h"
#include "kerf/tensor/gpu.h"
#include "kerf/tensor/ranks/transport.h"

namespace kerf::cli {
namespace {

std::string describe_cards() {
  if (const std::optional<std::string> obstacle = gpu::why_unusable()) return fmt::format("none ({})", *obstacle);
  const gpu::Properties& first = gpu::properties();
  return fmt::format("{}; cuda:0 is {}, with {} GiB", ranks::visible_cards(), first.name, first.memory_bytes >> 30);
}

// Beside the program in a build, and in share/kerf once it is installed.
fs::path recipe_folder() {
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path installed = programs.parent_path() / "share/kerf/recipes";
  return fs::exists(installed) ? installed : programs / "recipes";
}

std::vector<std::string> recipe_names() {
  std::vector<std::string> names;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(recipe_folder(), absent)) names.push_back(file.stem());
  std::ranges::sort(names);
  return names;
}

}  // namespace

std::string describe_installation() {
  return fmt::format("kerf {}\nbuild: {}\nback ends: {}\nprocessor: {}\nGPUs: {}\nrecipes: {}", kVersion, KERF_BUILD,
                     KERF_BACK_ENDS, describe(Device::cpu), describe_cards(), recipe_folder());
}

fs::path find_config(const fs::path& name) {
  // A folder does not count: the data for `--config steel` may well be in steel/.
  const bool is_file = fs::exists(name) && !fs::is_directory(name);
  if (is_file || name.has_parent_path() || name.has_extension()) return name;
  fs::path recipe = recipe_folder() / (name.native() + ".toml");
  if (fs::exists(recipe)) return recipe;
  fail("--config: {} is neither a file nor a recipe in {}; {}", name, recipe_folder(),
       suggest(name.native(), recipe_names()));
}

}  // namespace kerf::cli
