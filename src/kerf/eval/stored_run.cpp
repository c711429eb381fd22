#include "kerf/eval/stored_run.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/run_files.h"
#include "kerf/base/text.h"
#include "kerf/models/model.h"

namespace kerf {
namespace {

ModelSpec spec_of_file(const fs::path& file) {
  return spec_in(load_safetensors_metadata(file), file).value_or(ModelSpec());
}

}  // namespace

StoredRun::StoredRun(const fs::path& run_or_file) : StoredRun(run_or_file, spec_of_file(Model::file_of(run_or_file))) {}

StoredRun::StoredRun(const fs::path& run_or_file, const ModelSpec& spec)
    : name(run_or_file),
      model_file(Model::file_of(run_or_file)),
      folder(model_file.parent_path()),
      trained_on(TrainingData::from_values(spec.training_data, model_file)) {
  const auto has = [&](const char* file) { return fs::exists(folder / file); };
  // A config.toml alone may be anyone's.
  is_run = has(run_files::kConfig) && (has(run_files::kSplit) || has(run_files::kMetrics) || has(run_files::kOrigin));
  if (!is_run) return;
  Settings settings;
  settings.add("data", data, "", "");
  settings.add("seed", seed, "", "");
  trained_on.options.declare(settings);
  settings.load_toml(training_config(), Settings::UnknownKeys::skip);
}

fs::path StoredRun::training_config() const {
  return folder / (fs::exists(folder / run_files::kOrigin) ? run_files::kOrigin : run_files::kConfig);
}

std::string StoredRun::settings_text() const {
  std::string own = read_file(folder / run_files::kConfig);
  if (!fs::exists(folder / run_files::kOrigin)) return own;
  const std::string origin = read_file(folder / run_files::kOrigin);
  const auto earlier =
      std::ranges::count_if(split(origin, '\n'), [](const std::string& line) { return line.starts_with('['); });
  return fmt::format("{}\n[adapt{}]\n{}", origin, earlier == 0 ? "" : std::to_string(earlier + 1), own);
}

fs::path StoredRun::find_source() const {
  if (!is_run || !fs::exists(folder / run_files::kOrigin)) return {};
  fs::path source;
  Settings settings;
  settings.add("source", source, "", "");
  settings.load_toml(folder / run_files::kConfig, Settings::UnknownKeys::skip);
  try {
    require(fs::exists(source), "it is gone");
    const StoredRun found(source);
    require(!found.is_run || found.settings_text() == read_file(folder / run_files::kOrigin),
            "another run has taken its place");
    return source;
  } catch (const Error& error) {
    warn("{} was adapted from {}, but {}", name, source, error.what());
    return {};
  }
}

}  // namespace kerf
