#include "kerf/train/pretrain/pretrain.h"

#include <algorithm>
#include <cmath>

#include "kerf/base/log.h"
#include "kerf/data/held_out.h"
#include "kerf/eval/report.h"
#include "kerf/models/weights/pretrained.h"
#include "kerf/tensor/pool.h"
#include "kerf/tensor/ranks.h"
#include "kerf/train/loop.h"
#include "kerf/train/pretrain/moco.h"
#include "kerf/train/pretrain/probe.h"
#include "kerf/train/pretrain/simclr.h"
#include "kerf/train/run.h"

namespace kerf {
namespace {

std::unique_ptr<Method> make_contrastive_method(const PretrainRecipe& recipe, const Model& model, PairSource& pairs) {
  const auto temperature = static_cast<float>(*recipe.temperature);
  if (recipe.method == Pretraining::simclr) return std::make_unique<SimClr>(model, pairs, temperature);
  return std::make_unique<MoCo>(model, pairs,
                                MoCoOptions{.temperature = temperature,
                                            .queue = *recipe.queue,
                                            .key_momentum = *recipe.key_momentum,
                                            .groups = std::clamp(*recipe.batch / 8, 2, 8),
                                            .seed = recipe.seed});
}

void set_first_weights(const PretrainRecipe& recipe, const Model& model) {
  model.parameters().initialize(recipe.seed, pretrained_weights(model, recipe.weights));
  if (recipe.method == Pretraining::simclr && recipe.weights == "none") silence_residual_branches(model);
}

/// Three images for the report, each view beside its partner.
void save_first_pairs(const RunFolder& folder, const Model& model, ViewPairs& pairs) {
  constexpr int kShown = 6;
  const std::vector<int> places = pairs.places(0);
  pairs.select(0, places);
  const Tensor views = pairs.render(DType::f32);
  const Tensor shown = Tensor::zeros(views.shape().with(0, kShown), DType::f32);
  for (int i = 0; i < kShown; ++i) {
    const int image = i / 2;
    const int view = i % 2 == 0 ? image : pairs.batch() + (places.empty() ? image : places[image]);
    const auto own = std::ranges::find(pairs.own_views(), view);
    if (own != pairs.own_views().end()) shown.slice(i, 1).copy_from(views.slice(own - pairs.own_views().begin(), 1));
  }
  ranks::sum(shown);
  if (!ranks::is_first()) return;
  save_augmented_samples(folder.path(), shown, model.spec().channels(),
                         Tensor::zeros(shown.shape().with(-1, 1), DType::u8), {.classes = 1});
}

TrainSummary fit_encoder(const PretrainRecipe& recipe, const RunOptions& run, const RunFolder& folder,
                         const UnlabeledImages& images, Compute compute) {
  const Model model(recipe.model_spec(images.format().dtype), compute);
  ViewPairs pairs(images.examples(), recipe.pair_options(), compute.device);
  if (!pairs.is_streaming()) images.drop_cache();
  note("encoder: {}, {:.1f} M parameters; {}", *recipe.encoder, static_cast<double>(model.parameters().count()) / 1e6,
       compute.text());
  note("plan: {}, {} epoch(s) of {} steps, each on two {} views of {} images; {} at {:g}", to_text(recipe.method),
       *recipe.epochs, pairs.steps_per_epoch(), to_text(*recipe.crop), *recipe.batch, to_text(*recipe.optimizer),
       *recipe.lr);

  const std::unique_ptr<Method> method = make_contrastive_method(recipe, model, pairs);
  Trainer trainer(model, *method, recipe.optimizer_options(pairs.steps_per_epoch()), recipe.seed);
  RunState state =
      begin_run(run, folder, recipe, trainer, {images.digest(), [&] { set_first_weights(recipe, model); }});
  if (state.step == 0) save_first_pairs(folder, model, pairs);
  const LoopOptions loop{.steps_per_epoch = pairs.steps_per_epoch(),
                         .batch = *recipe.batch,
                         .validate = [] { return no_scores({}); },
                         .command = "pretrain"};
  return run_epochs(folder, trainer, loop, std::move(state));
}

/// A loss means little to a reader, so it is set beside that of giving all candidates the same chance.
void judge_loss(double loss, const PretrainRecipe& recipe) {
  const bool is_simclr = recipe.method == Pretraining::simclr;
  const double by_guessing = is_simclr ? 2 * std::log(2 * *recipe.batch - 1) : std::log(*recipe.queue + 1);
  if (loss < by_guessing) return;
  warn(
      "the loss ended at {:.2f}, where guessing gives {:.2f}, so the encoder has learnt little. Train for more "
      "--epochs, or make it easier: --optimizer adamw --least-area 0.5 --jitter 0.1",
      loss, by_guessing);
}

/// Sets the encoder as it started beside the one that was saved.
void add_probe(TrainSummary& summary, const Probe& probe, const PretrainRecipe& recipe, const RunFolder& folder) {
  const TensorFile saved = load_safetensors(folder.best());
  const Model model(*spec_in(saved.metadata, folder.best()), summary.compute);
  // Not silenced, as that would flatter SimCLR with a shallower network to beat.
  model.parameters().initialize(recipe.seed, pretrained_weights(model, recipe.weights));
  const double before = probe.accuracy(model, *recipe.crop);
  model.parameters().load_state(saved.tensors);
  const double after = probe.accuracy(model, *recipe.crop);

  summary.figures = {{"probe_before", before}, {"probe_after", after}, {"probe_commonest", probe.commonest_share()}};
  summary.outcome += fmt::format(
      "; nearest-neighbour accuracy on {} images went from {:.4f} to {:.4f} (the commonest label has {:.4f})",
      probe.size(), before, after, probe.commonest_share());
  write_file(folder.summary(), summary.json() + "\n");
}

}  // namespace

void PretrainOptions::declare(Settings& settings) {
  run.declare(settings);
  settings.add("probe", probe, "FILE.csv", "image,label rows: report nearest-neighbour accuracy before and after");
  recipe.declare(settings);
}

TrainSummary pretrain(const PretrainOptions& options) {
  PretrainRecipe recipe = options.recipe;
  recipe.check();
  RunFolder::check_is_free(options.run);
  const Compute compute = recipe.compute.resolve();
  const UnlabeledImages all(recipe.images, {.reading = recipe.reading, .cache_bytes = memory_bytes(Device::cpu) / 4});
  const UnlabeledImages images = without_held_out(all);
  recipe.resolve(images);
  const std::optional<Probe> probe = options.probe.empty() ? std::nullopt : std::optional(Probe(options.probe, all));

  const RunFolder folder(options.run.out);
  RunFolder::check_is_free(options.run);  // another process may have run there while the images were read
  TrainSummary summary = fit_encoder(recipe, options.run, folder, images, compute);
  if (!ranks::is_first()) return summary;
  Pool::current(compute.device)->trim();
  if (summary.last_loss) judge_loss(*summary.last_loss, recipe);
  summary.outcome = fmt::format("pretrained {} by {} for {} epoch(s) on {} images", *recipe.encoder,
                                to_text(recipe.method), *recipe.epochs, images.size());
  if (probe) add_probe(summary, *probe, recipe, folder);
  write_report_without_scores(folder.path(), fmt::format("kerf {}.", summary.outcome));
  note("to train a model from it: kerf train DATA --weights {} --out RUN", folder.path());
  return summary;
}

}  // namespace kerf
