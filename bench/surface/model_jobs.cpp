#include "kerf/base/error.h"
#include "kerf/eval/predictor.h"
#include "kerf/models/decoders/encoder_alone.h"
#include "kerf/train/checkpoint.h"
#include "kerf/train/pretrain/moco.h"
#include "kerf/train/pretrain/simclr.h"
#include "kerf/train/semi/cct.h"
#include "kerf/train/semi/u2pl.h"
#include "kerf/train/workloads.h"

#include "bench/surface/jobs.h"

namespace kerf::surface {
namespace {

constexpr int kEndless = 1 << 30;  // steps in an epoch

struct GivenWorkload : Workload {
  void declare(Settings& settings) {
    settings.add("model", architecture, "", "");
    settings.add("encoder", encoder, "", "");
    settings.add("batch", batch, "", "");
    settings.add("size", size, "", "");
    settings.add("channels", channels, "", "");
    settings.add("classes", classes, "", "");
  }
};

void time_steps(Trainer& trainer, const Timer& time) {
  int64_t step = 0;
  time([&] { trainer.step(step++); });
  require(!trainer.optimizer().has_diverged(), "the gradients are not finite, so the updates were not timed");
}

void time_method(const Model& model, Method& method, OptimizerKind optimizer, const Timer& time) {
  Trainer trainer(model, method, {.kind = optimizer, .schedule = {.kind = ScheduleKind::constant, .peak_rate = 1e-3}},
                  0);
  model.parameters().initialize(0);
  trainer.start();
  time_steps(trainer, time);
}

void time_supervised(const Call& call, const Timer& time) {
  WorkloadStep step(call.options<GivenWorkload>(), call.compute());
  time_steps(step.trainer, time);
}

template <bool IsMoCo>
void time_contrastive(const Call& call, const Timer& time) {
  Workload workload = call.options<GivenWorkload>();
  workload.architecture = kEncoderAlone;
  const Model model(spec_for(workload), call.compute());
  const Normalization& normalization = model.spec().normalization;
  ViewPairs pairs(random_examples(workload),
                  {.batch = workload.batch,
                   .crop = workload.size,
                   .mean = normalization.mean,
                   .deviation = normalization.deviation,
                   .has_keys = IsMoCo},
                  model.compute().device);
  if constexpr (IsMoCo) {
    MoCo moco(model, pairs, {.groups = 2});
    time_method(model, moco, OptimizerKind::sgd, time);
  } else {
    SimClr simclr(model, pairs, /*temperature=*/0.1f);
    time_method(model, simclr, OptimizerKind::lars, time);
  }
}

template <class Semi, SemiMethod Kind>
void time_semi_supervised(const Call& call, const Timer& time) {
  const Workload workload = call.options<GivenWorkload>();
  const Model model(spec_for(workload), call.compute());
  const BatchOptions batch{.batch = workload.batch, .framing = {.crop = workload.size}};
  Batches labelled(random_examples(workload), batch, model.compute().device);
  Batches unlabelled(random_examples(workload), batch, model.compute().device);
  const SemiOptions options{.unlabeled = ".", .method = Kind, .supervised_epochs = 0};
  Semi method({.model = &model,
               .labelled = &labelled,
               .unlabelled = &unlabelled,
               .loss = {.classes = workload.classes},
               .steps_per_epoch = kEndless,
               .options = options.resolved(/*epochs=*/1, kEndless)});
  time_method(model, method, OptimizerKind::sgd, time);
}

// It leaves the model at the path, to be exported for ONNX Runtime.
void time_inference(const Call& call, const Timer& time) {
  const Workload workload = call.options<GivenWorkload>();
  const Model model(spec_for(workload), call.compute());
  model.parameters().initialize(0);
  save_safetensors(call.path(0), model.to_file());

  const Examples examples = random_examples(workload);
  std::vector<Tensor> pictures(workload.batch);
  for (int index = 0; index < workload.batch; ++index) pictures[index] = examples.image(index);
  const Tensor images = stack(pictures).to(model.compute().device);
  time([&] { model.logits(images); });
}

template <bool Loads>
void time_checkpoint(const Call& call, const Timer& time) {
  const WorkloadStep step(call.options<GivenWorkload>(), call.compute());
  const RunFolder folder(call.path(0));
  const nn::Arenas& arenas = step.model.parameters().arenas();
  const RunState state{.step = 1, .best = {.epoch = 1, .values = {arenas.weights, arenas.buffers}}};
  save_checkpoint(folder, step.trainer, state);  // so that even the warm-up replaces files, as a run does
  if constexpr (Loads) {
    time([&] { load_checkpoint(folder, step.trainer); });
  } else {
    time([&] { save_checkpoint(folder, step.trainer, state); });
  }
}

}  // namespace

Jobs model_jobs() {
  return {{"step", time_supervised},
          {"simclr", time_contrastive</*IsMoCo=*/false>},
          {"moco", time_contrastive</*IsMoCo=*/true>},
          {"cct", time_semi_supervised<Cct, SemiMethod::cct>},
          {"u2pl", time_semi_supervised<U2pl, SemiMethod::u2pl>},
          {"infer", time_inference},
          {"save-checkpoint", time_checkpoint</*Loads=*/false>},
          {"load-checkpoint", time_checkpoint</*Loads=*/true>}};
}

}  // namespace kerf::surface
