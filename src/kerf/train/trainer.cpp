#include "kerf/train/trainer.h"

#include "kerf/autograd/tape.h"
#include "kerf/base/error.h"
#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/tensor/ranks.h"
#include "kerf/tensor/upload.h"

namespace kerf {
namespace {

constexpr const char* kLossSum = "trainer.loss_sum";

// The model's own buffers. A method's, such as a queue, lie after them.
Tensor statistics_of(const nn::ParameterStore& store) {
  const Tensor& buffers = store.arenas().buffers;
  for (const nn::Parameter& parameter : store.all()) {
    if (!parameter.spec().is_buffer || !nn::serves_training_alone(parameter.name())) continue;
    return buffers.slice(0, parameter.master().data<float>() - buffers.data<float>());
  }
  return buffers;
}

}  // namespace

Trainer::Trainer(const Model& model, Method& method, const OptimizerOptions& options, uint64_t seed)
    : parameters_(&model.parameters()),
      method_(&method),
      result_(method.result() != nullptr ? method.result() : &model),
      optimizer_(model, options),
      buckets_(*parameters_),
      noise_(Random(seed).fork("noise")),
      loss_sum_(Tensor::zeros({1}, DType::f32, model.compute().device)),
      graph_(model.compute().device, [this] { compute(); }) {
  require<UsageError>(ranks::count() == 1 || method.spans_ranks(),
                      "this method trains in one process only, and there are {}", ranks::count());
}

void Trainer::start() const {
  // Machines need not draw, or download, the same bits.
  ranks::copy_from_first(parameters_->arenas().weights);
  ranks::copy_from_first(parameters_->arenas().buffers);
  parameters_->refresh_bf16_weights();
  method_->start();
}

void Trainer::step(int64_t number) {
  upload_value(parameters_->mode().noise_seed, noise_.fork(number).bits());
  method_->select(number);
  optimizer_.select(number);
  if (std::exchange(phase_, method_->phase()) != method_->phase()) {
    synchronize(loss_sum_.device());  // the old graph's memory goes with it
    graph_ = Graph(loss_sum_.device(), [this] { compute(); });
  }
  graph_.run();
}

void Trainer::compute() {
  parameters_->mode().is_training = true;
  parameters_->reset_gradients();
  for (int pass = 0; pass < method_->passes(); ++pass) run_pass(pass);
  parameters_->complete_gradients();
  buckets_.finish();
  average_local_statistics();

  optimizer_.update();
  method_->after_update();
}

void Trainer::run_pass(int pass) {
  parameters_->mode().pass = pass;
  const float share = 1 / static_cast<float>(method_->passes());
  const bool is_last = pass + 1 == method_->passes();

  Tape tape;
  const Var loss = method_->loss();
  tape.backward(loss, share, [&](const Gradient& gradient) {
    if (is_last) buckets_.note_complete(gradient);
  });
  kernels::scale_into({loss_sum_, /*accumulate=*/true}, loss.value(), share);
}

// So that the ranks validate one model, and the first one's checkpoint holds all that a resumed run needs.
void Trainer::average_local_statistics() const {
  const nn::Mode& mode = parameters_->mode();
  if (ranks::count() == 1 || !mode.has_local_batch_norm || mode.freezes_batch_norm) return;
  const Tensor buffers = statistics_of(*parameters_);
  if (buffers.numel() == 0) return;
  ranks::sum(buffers);
  kernels::scale_into({buffers}, buffers, 1 / static_cast<float>(ranks::count()));
}

double Trainer::take_loss_sum() const {
  const double sum = loss_sum_.to_vector<float>().front();
  loss_sum_.fill_bytes(0);
  return sum;
}

LazyTensors Trainer::state() const {
  LazyTensors state = parameters_->lazy_state();
  state.merge(optimizer_.state());
  state.merge(method_->state());
  state.emplace(kLossSum, loss_sum_);
  return state;
}

void Trainer::load_state(const NamedTensors& state) const {
  parameters_->load_state(state);
  optimizer_.load_state(state);
  method_->load_state(state);
  require(state.contains(kLossSum), "{} is missing", kLossSum);
  loss_sum_.copy_from(state.at(kLossSum));
}

}  // namespace kerf
