#include "kerf/train/adapt/adapt.h"

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/data/held_out.h"
#include "kerf/eval/ensemble.h"
#include "kerf/eval/report.h"
#include "kerf/tensor/pool.h"
#include "kerf/train/adapt/adabn.h"
#include "kerf/train/first_batch.h"
#include "kerf/train/loop.h"
#include "kerf/train/run.h"
#include "kerf/train/supervised.h"

namespace kerf {
namespace {

constexpr int kFewestForStatistics = 8;

UnlabeledImages open_target(const AdaptOptions& options, const StoredRun& source, const ModelSpec& model) {
  DataOptions reading = source.trained_on.options;
  reading.skip_unreadable = options.recipe.skip_unreadable;
  const UnlabeledImages all(options.recipe.images, {.reading = reading,
                                                    .format = kernels::PixelFormat{model.channels(), model.image_dtype},
                                                    .cache_bytes = memory_bytes(Device::cpu) / 4});
  std::set<uint64_t> held_out;
  for (const auto& [split, digests] : source.trained_on.digests) {
    if (split != "train") held_out.insert(digests.begin(), digests.end());
  }
  return without_held_out(all, held_out);
}

class Adapter {
 public:
  Adapter(const AdaptOptions& options, Model model)
      : recipe_(options.recipe),
        run_(options.run),
        model_(std::move(model)),
        source_(recipe_.source, model_.spec()),
        images_(open_target(options, source_, model_.spec())),
        batches_(recipe_.resolve(source_, model_.spec(), images_)),
        folder_(run_.out) {
    if (measures_statistics() && images_.size() < kFewestForStatistics) {
      warn("the statistics of {} may not hold for others", count_of(images_.size(), "image"));
    }
  }

  /// AdaBN is one pass that learns nothing, so it needs no loop and no checkpoint. To resume it is to repeat it.
  TrainSummary by_statistics() {
    require(!run_.stored_settings() || read_file(folder_.config()) == settings_text(),
            "{} was started with other settings. Choose another --out, or use --overwrite", run_.out);
    measure_statistics();
    if (run_.overwrite) folder_.clear();
    write_file(folder_.config(), settings_text(), /*durable=*/true);
    save_origin();
    save_safetensors(folder_.best(), model_.to_file());

    const TrainSummary summary{
        .run = folder_.path(),
        .compute = model_.compute(),
        .outcome = fmt::format("measured BatchNorm's statistics on {}", count_of(images_.size(), "image"))};
    write_file(folder_.summary(), summary.json() + "\n");
    write_report_without_scores(folder_.path(), remark(summary));
    return summary;
  }

  TrainSummary by_pseudo_labels() {
    if (measures_statistics()) measure_statistics();
    const PseudoLabels labels(predictor_of(model_), images_, recipe_.sureness);
    note("pseudo-labels:\n{}", labels.table().text());
    require(labels.kept_share() > 0, "no pixel has an entropy below {}. Raise --threshold, or use --keep",
            recipe_.sureness.entropy_below.value_or(0));

    TrainSummary summary = fine_tune(labels);
    summary.outcome = fmt::format("fine-tuned for {} epoch(s) on its own labels for {:.1f}% of the pixels of {}",
                                  *recipe_.epochs, 100 * labels.kept_share(), count_of(images_.size(), "image"));
    summary.figures = {{"kept_share", labels.kept_share()}};
    write_file(folder_.summary(), summary.json() + "\n");
    write_report_without_scores(folder_.path(), remark(summary), labels.table());
    return summary;
  }

 private:
  bool measures_statistics() const { return has_batch_norm(model_) && !recipe_.keep_statistics; }

  void measure_statistics() const {
    adapt_statistics(model_, images_, {recipe_.averaging, *recipe_.batch, *recipe_.seed});
  }

  TrainSummary fine_tune(const PseudoLabels& labels) const {
    const ModelSpec& spec = model_.spec();
    const Labelling labelling{spec.class_count(), spec.multilabel};
    Examples examples = images_.examples();
    examples.planes = labelling.planes();
    examples.mask = [&](int index) { return labels.mask(index); };
    Batches batches(examples, batches_, model_.compute().device);
    if (!batches.is_streaming()) images_.drop_cache();

    model_.parameters().mode().freezes_batch_norm = recipe_.keep_statistics;
    Supervised method(model_, batches, {.classes = labelling.classes, .multilabel = labelling.multilabel});
    const int64_t steps = int64_t{*recipe_.epochs} * batches.steps_per_epoch();
    Trainer trainer(model_, method, {.schedule = {ScheduleKind::one_cycle, *recipe_.lr, steps}}, *recipe_.seed);

    // A resumed run has made its labels again, from the same model and images.
    const uint64_t digest = images_.digest() ^ std::hash<std::string>()(read_file(source_.model_file));
    RunState state = begin_run(run_, folder_, recipe_, trainer, {.data_digest = digest, .set_weights = [] {}});
    save_origin();
    if (state.step == 0) save_first_batch(folder_, model_, batches);
    // Training leaves the statistics of its last few augmented batches, which would undo much of AdaBN's gain.
    int64_t epochs_done = state.step / batches.steps_per_epoch();
    const auto end_epoch = [&] {
      if (++epochs_done == *recipe_.epochs && measures_statistics()) measure_statistics();
      return no_scores({});
    };
    const LoopOptions loop{.steps_per_epoch = batches.steps_per_epoch(),
                           .batch = *recipe_.batch,
                           .validate = end_epoch,
                           .command = "adapt"};
    return run_epochs(folder_, trainer, loop, std::move(state));
  }

  std::string settings_text() {
    Settings settings;
    recipe_.declare(settings);
    return settings.to_toml();
  }

  /// What lets the other commands treat the run like its source, even once that is gone.
  void save_origin() const {
    if (!source_.is_run) {  // a model file alone has only its name to tell it from others
      fs::path file = recipe_.source;
      Settings settings;
      settings.add("source", file, "", "");
      write_file(folder_.origin(), settings.to_toml(), /*durable=*/true);
      return;
    }
    write_file(folder_.origin(), source_.settings_text(), /*durable=*/true);
    const fs::path split = source_.folder / run_files::kSplit;
    if (fs::exists(split)) write_file(folder_.split(), read_file(split));
  }

  std::string remark(const TrainSummary& summary) const {
    return fmt::format("kerf took the model of {}, and {}. These have no masks, so there are no scores.",
                       recipe_.source, summary.outcome);
  }

  AdaptRecipe recipe_;
  RunOptions run_;
  Model model_;
  StoredRun source_;
  UnlabeledImages images_;
  BatchOptions batches_;
  RunFolder folder_;
};

}  // namespace

void AdaptOptions::declare(Settings& settings) {
  run.declare(settings);
  recipe.declare(settings);
}

TrainSummary adapt(const AdaptOptions& options) {
  const AdaptRecipe& recipe = options.recipe;
  recipe.check();
  std::error_code absent;
  require<UsageError>(!fs::equivalent(options.run.out, Model::file_of(recipe.source).parent_path() / ".", absent),
                      "--out {} holds the model to adapt, which would be lost. Choose another folder", options.run.out);
  const bool is_adabn = recipe.method == Adaptation::adabn;
  const auto check_is_free = [&] {
    if (!is_adabn || !options.run.stored_settings() || options.run.overwrite) RunFolder::check_is_free(options.run);
  };
  check_is_free();

  Model model = Model::load(recipe.source, recipe.compute.resolve());
  require(!is_adabn || has_batch_norm(model),
          "{} on {} has no BatchNorm, so AdaBN has no statistics to change. --method pseudo needs none",
          model.spec().architecture, model.spec().encoder);
  Adapter adapter(options, std::move(model));
  check_is_free();  // another process may have run there while the images were read
  return is_adabn ? adapter.by_statistics() : adapter.by_pseudo_labels();
}

}  // namespace kerf
