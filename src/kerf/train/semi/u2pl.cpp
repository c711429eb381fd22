#include "kerf/train/semi/u2pl.h"

#include <cmath>

#include "kerf/autograd/ops.h"
#include "kerf/autograd/semi_ops.h"
#include "kerf/base/error.h"
#include "kerf/kernels/metrics/metrics.h"
#include "kerf/kernels/select/pixels.h"
#include "kerf/tensor/upload.h"
#include "kerf/train/supervised.h"

namespace kerf {
namespace {

constexpr double kFirstUnreliablePercent = 20;
constexpr double kHighestTeacherMomentum = 0.99;
constexpr const char* kBankVectors = "banks.vectors";
constexpr const char* kBankEntries = "banks.entered";

/// The paper's network gets a twin of its classifier. That would cost more than a whole light decoder, so the other
/// networks get a single block of 1x1 filters.
U2plHead add_representation_head(const Model& model) {
  U2plHeadSpec spec{.in = model.network().features().channels, .out = U2plHead::kWidth};
  if (model.spec().architecture != "u2pl") spec.blocks = spec.kernel = 1;
  return nn::add_training_layers<U2plHead>(model.parameters(), spec);
}

/// Half of the batches are mixed. A box covers half of its image.
std::vector<MixBox> draw_boxes(int batch, Size image, Random random) {
  std::vector<MixBox> boxes(batch);
  if (!random.chance(0.5f)) return boxes;
  for (MixBox& box : boxes) {
    box.size.width = image.width / 2 + 1 + random.below((image.width - 1) - image.width / 2);
    box.size.height = static_cast<int>(std::lround(static_cast<double>(image.area()) / (2 * box.size.width)));
    box.left = random.below(image.width - box.size.width + 1);
    box.top = random.below(image.height - box.size.height + 1);
  }
  return boxes;
}

/// It makes the teacher the mean of the model over `steps`, or over the latest hundred or so of them.
double momentum_of_mean(int64_t steps) { return std::min(1 - 1 / static_cast<double>(steps), kHighestTeacherMomentum); }

/// The teacher is a copy of the model during the supervised steps. The released code keeps it so for one more epoch,
/// in which the model learns from its own labels and loses its rare classes.
double teacher_momentum(int64_t step, int64_t unlabelled_step, const SemiTask& task) {
  if (unlabelled_step < 0) return 0;
  if (!*task.options.restart_teacher) return momentum_of_mean(step + 1);
  return unlabelled_step + 1 < task.steps_per_epoch ? 0 : momentum_of_mean(unlabelled_step + 1);
}

PendingResize half_of(PendingResize logits, int half) {
  if (!logits) return logits;
  const int images = logits.map.nhwc().n / 2;
  logits.map = take_images(logits.map, half * images, images);
  return logits;
}

Readout labels_and_entropy(const Tensor& logits, int classes) {
  const Shape shape = logits.shape().with(-1, 1);
  Readout readout{.labels = Tensor::empty(shape, DType::u8, logits.device()),
                  .entropy = Tensor::empty(shape, DType::f32, logits.device())};
  kernels::read_logits(readout, logits, {classes});
  return readout;
}

}  // namespace

U2pl::U2pl(SemiTask task)
    : task_(std::move(task)),
      teacher_(*task_.model),
      student_head_(add_representation_head(*task_.model)),
      teacher_head_(add_representation_head(teacher_.model())),
      banks_(
          kernels::NegativeBanks::empty(task_.classes(), *task_.options.bank_size, U2plHead::kWidth, task_.device())),
      boxes_(Tensor::empty({task_.batch(), sizeof(MixBox)}, DType::u8, task_.device())),
      unreliable_percent_(Tensor::empty({1}, DType::f64, task_.device())) {
  nn::Mode& student = task_.model->parameters().mode();
  nn::Mode& teacher = teacher_.model().parameters().mode();
  student.uses_auxiliary_head = task_.auxiliary_weight > 0;
  teacher.uses_auxiliary_head = false;
  teacher.freezes_batch_norm = student.freezes_batch_norm;
}

void U2pl::select(int64_t step) {
  const Random random = Random(task_.labelled->options().seed).fork("u2pl").fork(step);
  const int64_t unlabelled_step = step - int64_t{*task_.options.supervised_epochs} * task_.steps_per_epoch;
  is_supervised_ = unlabelled_step < 0;
  task_.labelled->select(step);
  teacher_.select(teacher_momentum(step, unlabelled_step, task_));
  upload_value(teacher_.model().parameters().mode().noise_seed, random.fork("teacher").bits());
  if (is_supervised_) return;

  task_.unlabelled->select(step);
  upload_values(boxes_, draw_boxes(task_.batch(), task_.crop(), random.fork("boxes")));
  const int64_t epoch = step / task_.steps_per_epoch;
  const double unreliable = kFirstUnreliablePercent * (1 - static_cast<double>(epoch) / task_.epochs);
  upload_value(unreliable_percent_, unreliable);
}

Var U2pl::supervised_loss() const {
  const Tensor input = task_.new_input();
  const Tensor truth = task_.labelled->render(task_.model->normalization(), input);
  ask_teacher(input, Statistics::batch);  // only to gather them
  return loss_of_heads(task_.model->network()(input), truth, task_.loss, task_.auxiliary_weight);
}

Var U2pl::full_loss() const {
  const int batch = task_.batch();
  const Tensor input = task_.model->new_input(2 * batch, task_.crop());
  const Tensor truth = task_.labelled->render(task_.model->normalization(), input.slice(0, batch));
  const Tensor pseudo_labels = render_pseudo_labelled(input.slice(batch, batch));

  const Logits teacher = ask_teacher(input, Statistics::batch);
  const Tensor entropy =
      labels_and_entropy(teacher.main.resized().value().slice(batch, batch), task_.classes()).entropy;
  kernels::hide_void(pseudo_labels, entropy);
  const Tensor limits = kernels::entropy_limits(entropy, unreliable_percent_);
  const kernels::ReliablePixels reliable = kernels::reliable_pixels(pseudo_labels, entropy, limits.slice(1, 1));

  const Logits student = task_.model->network()(input);
  const Logits labelled{.main = half_of(student.main, 0), .auxiliary = half_of(student.auxiliary, 0)};
  const Var supervised = loss_of_heads(labelled, truth, task_.loss, task_.auxiliary_weight);
  const Var unsupervised = segmentation_loss(half_of(student.main, 1), reliable.labels, {.classes = task_.classes()});
  const Var contrastive = contrastive_loss(student, teacher,
                                           {.classes = task_.classes(),
                                            .truth = truth,
                                            .pseudo_labels = pseudo_labels,
                                            .entropy = entropy,
                                            .limits = limits});

  const Var sum =
      add(supervised, weigh(unsupervised, reliable.boost), static_cast<float>(*task_.options.unlabeled_weight));
  return add(sum, contrastive, static_cast<float>(*task_.options.contrastive_weight));
}

Logits U2pl::ask_teacher(const Tensor& images, Statistics statistics) const {
  teacher_.model().parameters().mode().is_training = statistics == Statistics::batch;
  return teacher_.model().network()(images);
}

Tensor U2pl::render_pseudo_labelled(const Tensor& mixed) const {
  const Tensor images = task_.new_input();
  const Tensor window = task_.unlabelled->render(task_.model->normalization(), images);
  const Tensor labels =
      labels_and_entropy(ask_teacher(images, Statistics::running).main.resized().value(), task_.classes()).labels;
  kernels::hide_void(window, labels);
  Tensor mixed_labels = Tensor::empty_like(labels);
  kernels::cut_mix({images, labels}, boxes_, {mixed, mixed_labels});
  return mixed_labels;
}

Var U2pl::contrastive_loss(const Logits& student, const Logits& teacher, kernels::RoleInputs pixels) const {
  pixels.teacher_logits = resize(teacher.main.map, teacher.features.size(), Interpolation::nearest).value();
  const Tensor roles = kernels::pixel_roles(pixels);
  const Tensor vectors = teacher_head_(teacher.features).value();
  banks_.enter(vectors, kernels::list_flagged(roles, kernels::kNegative));
  const Draws draws(Random(0).fork("contrast"), task_.model->parameters().mode().noise_seed);
  return pixel_contrast_loss(student_head_(student.features), {vectors, roles, banks_, draws});
}

LazyTensors U2pl::state() const {
  LazyTensors state = teacher_.state();
  state.emplace(kBankVectors, banks_.vectors);
  state.emplace(kBankEntries, banks_.entered);
  return state;
}

void U2pl::load_state(const NamedTensors& state) {
  teacher_.load_state(state);
  require(state.contains(kBankVectors) && state.contains(kBankEntries), "its banks are missing");
  banks_.vectors.copy_from(state.at(kBankVectors));
  banks_.entered.copy_from(state.at(kBankEntries));
  require(std::ranges::min(banks_.entered.to_vector<int64_t>()) >= 0, "{} holds a negative count", kBankEntries);
}

}  // namespace kerf
