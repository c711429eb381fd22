#include "kerf/eval/selection.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/text.h"
#include "kerf/eval/validator.h"

namespace kerf {
namespace {

/// The first of the given options that draws a split, or "".
std::string option_that_splits(const DataRequest& request) {
  const SettingValues given = request.options.values();
  for (const char* name : {"fractions", "fold", "folds", "repeat", "split-seed", "group", "train-on-all"}) {
    if (given.contains(name)) return name;
  }
  return "";
}

/// Whether the images only share their names with those in the run's data, as happens with 001.png and 002.png.
bool are_namesakes(const StoredRun& run, const Dataset& data) {
  if (run.data.empty() || !run.trained_on.options.images.empty()) return false;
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

std::optional<Split> split_by_names(const StoredRun& run, const Dataset& data) {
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

/// Nothing if this is not the data that the run was trained on.
std::optional<Split> stored_split(const StoredRun& run, const Dataset& data) {
  const std::optional<Split> split = split_by_names(run, data);
  return split ? split : run.trained_on.split_among(data.samples());
}

bool has_given_split(const Dataset& data) {
  const auto is_placed = [](const Sample& sample) {
    return sample.given_split == "train" || sample.given_split == "val";
  };
  return std::ranges::any_of(data.samples(), is_placed);
}

std::vector<int> own_split(const Dataset& data, const std::string& name) {
  // For training, a folder with nothing but test images is divided like any other.
  const auto is_test = [](const Sample& sample) { return sample.given_split == "test"; };
  const bool means_all = split_meant_by(name) == "test" && std::ranges::all_of(data.samples(), is_test);
  return data.split().named(means_all ? "all" : name);
}

Selection select_for(const StoredRun& run, const Dataset& data, const DataRequest& request) {
  const std::optional<Split> stored = stored_split(run, data);
  const std::string splitting = option_that_splits(request);
  std::string name = request.split;
  if (name.empty()) name = stored || has_given_split(data) || !splitting.empty() ? "val" : "all";

  const std::vector<int> drawn = splitting.empty() ? own_split(data, name) : data.split().named(name);
  require<UsageError>(!stored || splitting.empty() || stored->named(name) == drawn,
                      "--{} draws another split than {} was trained with, which would mix its training images into "
                      "the others. Leave it out, and choose among the run's own splits with --split",
                      splitting, run.name);
  Selection selection{.split = name == "all" ? name : split_meant_by(name),
                      .indices = stored ? stored->named(name) : drawn};
  require(!selection.indices.empty(), "the {} split has no images. Choose another with --split, or give other data",
          name);
  return selection;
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

/// Other data may hold a part of the training images.
void doubt_novelty(const Selection& selection, const StoredRun& run, const Dataset& data) {
  if (run.trained_on.digests.empty()) warn("{} does not say which images it was trained on", run.name);
  if (const int64_t learnt = run.trained_on.count_learnt(data.samples(), selection.indices); learnt > 0) {
    warn("{} was trained on {} of these {} images, so the scores flatter it", run.name, learnt,
         selection.indices.size());
  }
}

}  // namespace

void DataRequest::declare(Settings& settings) {
  settings.add("split", split, "NAME", "the images to use: val (the default), test, train or all");
  DataOptions any;
  Settings pattern;
  any.declare(pattern);
  options.declare(settings, pattern);
}

DataOptions DataRequest::applied_to(DataOptions stored) const {
  Settings settings;
  stored.declare(settings);
  set_values(settings, options.values());
  return stored;
}

Dataset open_data(const StoredRun& run, const ClassList& classes, const DataRequest& request) {
  const bool has_globs = !request.applied_to({}).images.empty();
  std::error_code absent;
  const bool is_own = request.path.empty() ? !has_globs : fs::equivalent(request.path, run.data, absent);
  require<UsageError>(!is_own || !run.data.empty() || !run.trained_on.options.images.empty(),
                      "{} does not say where its data lies; name the DATA", run.name);
  require(!is_own || run.data.empty() || fs::exists(run.data),
          "{} was trained on {}, which is no longer there. Name its new place as DATA, or to compare with --data",
          run.name, run.data);

  DataOptions stored = is_own ? run.trained_on.options : run.trained_on.options.for_other_data();
  if (stored.classes.empty()) stored.classes = classes.names;
  if (!stored.multilabel) stored.multilabel = classes.multilabel;
  Dataset data = Dataset::open(is_own ? run.data : request.path, request.applied_to(stored), {.seed = run.seed});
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

Selection select_images(const Dataset& data, const std::vector<StoredRun>& runs, const DataRequest& request) {
  if (lowercase(request.split) == "all") {
    note("using all {} images, whether trained on or not", data.size());
    return {.split = "all", .indices = data.split().named("all")};
  }
  Selection selection = select_for(runs.front(), data, request);
  if (selection.split != "train") {
    for (const StoredRun& run : std::span(runs).subspan(1)) leave_out_training_images(selection, run, data);
    for (const StoredRun& run : runs) doubt_novelty(selection, run, data);
  }
  if (selection.split == "all") {
    note("using all {} images, since the data has no split of its own", selection.indices.size());
  } else {
    note("using the {} split: {} images", selection.split, selection.indices.size());
  }
  return selection;
}

}  // namespace kerf
