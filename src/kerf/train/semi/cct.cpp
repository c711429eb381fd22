#include "kerf/train/semi/cct.h"

#include <cmath>

#include "kerf/autograd/ops.h"
#include "kerf/autograd/semi_ops.h"
#include "kerf/tensor/upload.h"
#include "kerf/train/supervised.h"

namespace kerf {
namespace {

/// From nearly 0 to 1, as `done` goes from 0 to 1.
double gaussian_ramp(double done) { return std::exp(-5 * std::pow(1 - std::min(done, 1.0), 2)); }

/// ab-CE's threshold goes from a guess's probability to nearly 0.9, over the first 40% of the run.
double annealed_threshold(double done, int classes) {
  return std::lerp(1.0 / classes, 0.9, 1 - std::exp(-5 * std::min(done / 0.4, 1.0)));
}

}  // namespace

Cct::Cct(SemiTask task)
    : task_(std::move(task)),
      decoders_(nn::add_training_layers<PerturbedDecoders>(task_.model->parameters(), task_.model->network().features(),
                                                           task_.classes())),
      weight_(Tensor::empty({1}, DType::f32, task_.device())),
      hard_pixels_{.classes = task_.classes(),
                   .threshold = Tensor::empty_like(weight_),
                   .least = Tensor::from(std::vector{task_.batch()}, task_.device())} {}

void Cct::select(int64_t step) {
  task_.labelled->select(step);
  task_.unlabelled->select(step);
  const double epoch = static_cast<double>(step) / task_.steps_per_epoch;
  const double ramp_epochs = *task_.options.ramp_epochs;
  const double ramp = ramp_epochs > 0 ? gaussian_ramp(epoch / ramp_epochs) : 1;
  upload_value(weight_, static_cast<float>(*task_.options.unlabeled_weight * ramp));
  upload_value(hard_pixels_.threshold, static_cast<float>(annealed_threshold(epoch / task_.epochs, task_.classes())));
}

// Each batch takes its own pass, and so has its own BatchNorm statistics.
Var Cct::loss() {
  const Var labelled = labelled_loss();
  return add(labelled, weigh(unlabelled_loss(), weight_));
}

Var Cct::labelled_loss() const {
  const Tensor input = task_.new_input();
  Tensor labels = task_.labelled->render(task_.model->normalization(), input);
  task_.model->parameters().mode().uses_auxiliary_head = task_.auxiliary_weight > 0;
  const Logits logits = task_.model->network()(input);
  if (*task_.options.ab_ce) labels = kernels::hard_pixels(logits.main.resized().value(), labels, hard_pixels_);
  return loss_of_heads(logits, labels, task_.loss, task_.auxiliary_weight);
}

Var Cct::unlabelled_loss() const {
  const Tensor input = task_.new_input();
  task_.unlabelled->render(task_.model->normalization(), input);
  task_.model->parameters().mode().uses_auxiliary_head = false;
  return decoders_.disagreement(task_.model->network()(input));
}

}  // namespace kerf
