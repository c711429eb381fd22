#include "kerf/eval/stored_run.h"

#include "kerf/base/run_files.h"
#include "kerf/models/model.h"

namespace kerf {
namespace {

ModelSpec spec_of_file(const fs::path& file) {
  return spec_in(load_safetensors(file).metadata, file).value_or(ModelSpec());
}

}  // namespace

StoredRun::StoredRun(const fs::path& run_or_file) : StoredRun(run_or_file, spec_of_file(Model::file_of(run_or_file))) {}

StoredRun::StoredRun(const fs::path& run_or_file, const ModelSpec& spec)
    : name(run_or_file),
      model_file(Model::file_of(run_or_file)),
      folder(model_file.parent_path()),
      trained_on(TrainingData::from_values(spec.training_data, model_file)) {
  const fs::path config = folder / run_files::kConfig;
  // A config.toml alone may be anyone's.
  is_run = fs::exists(config) && (fs::exists(folder / run_files::kSplit) || fs::exists(folder / run_files::kMetrics));
  if (!is_run) return;
  Settings settings;
  settings.add("data", data, "", "");
  settings.add("seed", seed, "", "");
  trained_on.options.declare(settings);
  settings.load_toml(config, Settings::UnknownKeys::skip);
}

}  // namespace kerf
