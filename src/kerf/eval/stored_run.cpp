#include "kerf/eval/stored_run.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/text.h"
#include "kerf/eval/validator.h"
#include "kerf/models/model.h"

namespace kerf {
namespace {

/// `base`, with every option that `changes` moves from its default.
DataOptions overridden(DataOptions base, DataOptions changes) {
  DataOptions defaults;
  Settings of_base;
  Settings of_changes;
  Settings of_defaults;
  base.declare(of_base);
  changes.declare(of_changes);
  defaults.declare(of_defaults);
  for (size_t index = 0; index < of_base.all().size(); ++index) {
    const Setting::Words words = of_changes.all()[index].get();
    if (words != of_defaults.all()[index].get()) of_base.all()[index].set(words);
  }
  return base;
}

/// Whether the images only share their names with those in the run's data, as happens with 001.png and 002.png.
bool are_namesakes(const StoredRun& run, const Dataset& data) {
  if (run.data.empty() || !run.data_options.images.empty()) return false;
  const fs::path root = fs::is_directory(run.data) ? run.data : run.data.parent_path();
  bool shares_a_name = false;
  for (const Sample& sample : data.samples()) {
    const fs::path original = root / sample.name;
    if (!fs::is_regular_file(original)) continue;
    if (read_file(original) == read_file(sample.path)) return false;
    shares_a_name = true;
  }
  return shares_a_name;
}

std::optional<Split> stored_split(const StoredRun& run, const Dataset& data) {
  const fs::path file = run.folder / "split.csv";
  if (!run.is_run || !fs::exists(file)) return std::nullopt;
  if (are_namesakes(run, data)) {
    warn("these images have the names of those in {}, but other contents, so the split of {} does not apply", run.data,
         run.name);
    return std::nullopt;
  }
  try {
    return load_split(file, data.samples());
  } catch (const Error& error) {
    fail("{}. To use the images that are there, whatever their split, pass --split all", error.what());
  }
}

std::string default_split(const Dataset& data, bool is_training_data) {
  const auto has = [&](const char* split) {
    return std::ranges::count(data.samples(), split, &Sample::given_split) > 0;
  };
  return is_training_data || has("val") || has("train") ? "val" : "all";
}

void leave_out_training_images(Selection& selection, const StoredRun& run, const Dataset& data) {
  const std::optional<Split> split = stored_split(run, data);
  if (!split) return;
  const size_t before = selection.indices.size();
  std::erase_if(selection.indices, [&](int index) { return std::ranges::binary_search(split->train, index); });
  require(!selection.indices.empty(),
          "each {} image was trained on by one of the runs, so a score would flatter them. Hold out a test split with "
          "--fractions, train the runs with one --split-seed, or give other data",
          selection.split);
  if (selection.indices.size() == before) return;
  warn("{} of the {} images are left out, because {} was trained on them", before - selection.indices.size(),
       selection.split, run.name);
}

}  // namespace

StoredRun::StoredRun(const fs::path& run_or_file)
    : name(run_or_file), model_file(Model::file_of(run_or_file)), folder(model_file.parent_path()) {
  const fs::path config = folder / "config.toml";
  // A config.toml alone may be anyone's.
  is_run = fs::exists(config) && (fs::exists(folder / "split.csv") || fs::exists(folder / "metrics.csv"));
  if (!is_run) return;
  Settings settings;
  settings.add("data", data, "", "");
  settings.add("seed", seed, "", "");
  data_options.declare(settings);
  settings.load_toml(config, Settings::UnknownKeys::skip);
}

void DataRequest::declare(Settings& settings) {
  settings.add("split", split, "NAME", "the images to use: val (the default), test, train or all");
  options.declare(settings);
}

Dataset open_data(const StoredRun& run, const ClassList& classes, const DataRequest& request) {
  const bool has_globs = !request.options.images.empty();
  std::error_code absent;
  const bool is_own = request.path.empty() ? !has_globs : fs::equivalent(request.path, run.data, absent);
  require<UsageError>(run.is_run || !is_own, "{} does not say what it was trained on; name the DATA", run.name);
  require(!is_own || run.data.empty() || fs::exists(run.data),
          "{} was trained on {}, which is no longer there. Name its new place as DATA, or to compare with --data",
          run.name, run.data);

  DataOptions stored = is_own ? run.data_options : run.data_options.for_other_data();
  if (stored.classes.empty()) stored.classes = classes.names;
  if (!stored.multilabel) stored.multilabel = classes.multilabel;
  Dataset data =
      Dataset::open(is_own ? run.data : request.path, overridden(stored, request.options), {.seed = run.seed});
  for (const std::string& warning : data.warnings()) warn("{}", warning);
  require_classes(data, run, classes);
  return data;
}

void require_classes(const Dataset& data, const StoredRun& run, const ClassList& classes) {
  const auto describe = [](const ClassList& list) {
    return fmt::format("{} classes ({}), {} a pixel", list.size(), fmt::join(list.names, ", "),
                       list.multilabel ? "several" : "one");
  };
  require(classes_of(data) == classes, "{} predicts {}, but the data has {}. --map and --void can make them agree",
          run.name, describe(classes), describe(classes_of(data)));
}

Selection select_images(const Dataset& data, const std::vector<StoredRun>& runs, const std::string& split) {
  const StoredRun& first = runs.front();
  if (!first.is_run)
    warn("{} is not in a run's folder, so kerf cannot tell which images it was trained on", first.name);
  if (lowercase(split) == "all") {
    note("using all {} images, whether trained on or not", data.size());
    return {.split = "all", .indices = data.split().named(split)};
  }

  const std::optional<Split> stored = stored_split(first, data);
  const std::string name = split.empty() ? default_split(data, stored.has_value()) : split;
  Selection selection{.split = name == "all" ? name : split_meant_by(name),
                      .indices = stored.value_or(data.split()).named(name)};
  require(!selection.indices.empty(), "the {} split has no images. Choose another with --split, or give other data",
          name);
  for (size_t other = 1; other < runs.size() && selection.split != "train"; ++other) {
    leave_out_training_images(selection, runs[other], data);
  }
  if (selection.split == "all") {
    note("using all {} images, since the data has no split of its own", selection.indices.size());
  } else {
    note("using the {} split: {} images", selection.split, selection.indices.size());
  }
  return selection;
}

}  // namespace kerf
