#include "kerf/train/pretrain/moco.h"

#include "kerf/autograd/contrast_ops.h"
#include "kerf/autograd/map_ops.h"
#include "kerf/autograd/rank_ops.h"
#include "kerf/tensor/ranks.h"
#include "kerf/tensor/upload.h"

namespace kerf {
namespace {

constexpr int kKeyWidth = 128;

template <class Head>
Head add_head(const Model& model) {
  return nn::add_training_layers<Head>(model.parameters(), model.network().features().channels);
}

}  // namespace

MoCo::Head::Head(const nn::Scope& scope, int width)
    : hidden_(scope / "hidden", width, width, nn::ConvInit::torch_default),
      output_(scope / "output", width, kKeyWidth, nn::ConvInit::torch_default) {}

Var MoCo::Head::operator()(const Var& features) const {
  return normalize_rows(output_(activate(hidden_(features), Activation::relu)));
}

MoCo::Queue::Queue(const nn::Scope& scope, int length)
    : keys_(&scope.declare("queue", {.shape = {length, kKeyWidth}, .init = nn::normal(1), .is_buffer = true})) {}

Tensor MoCo::Queue::keys() const { return keys_->var().value().view({keys_->spec().shape[0], 1, 1, kKeyWidth}); }

Tensor MoCo::Queue::push(const Tensor& fresh) const {
  const Tensor queue = keys();
  const int64_t length = queue.shape()[0];
  const int64_t count = fresh.shape()[0];
  Tensor all = Tensor::empty(queue.shape().with(0, count + length), DType::f32, queue.device());
  all.slice(0, count).copy_from(fresh);
  all.slice(count, length).copy_from(queue);
  queue.copy_from(all.slice(0, length));
  return all;
}

MoCo::MoCo(const Model& model, PairSource& pairs, const MoCoOptions& options)
    : model_(&model),
      pairs_(&pairs),
      options_(options),
      key_encoder_(model),
      query_head_(add_head<Head>(model)),
      key_head_(add_head<Head>(key_encoder_.model())),
      queue_(nn::add_training_layers<Queue>(model.parameters(), options.queue)),
      pairings_(
          Tensor::empty({pairs.batch() / ranks::count(), sizeof(ContrastPairing)}, DType::u8, model.compute().device)) {
  key_encoder_.model().parameters().mode() = {.is_training = true};
  for (const Model* encoder : {model_, &key_encoder_.model()}) {
    nn::Mode& mode = encoder->parameters().mode();
    mode.batch_norm_groups = ceil_div(options.groups, ranks::count());
    mode.has_local_batch_norm = true;
  }
}

void MoCo::start() {
  key_encoder_.start();
  kernels::normalize_rows(queue_.keys(), queue_.keys());
}

// The shuffle costs the device nothing: the second views are drawn in their new order, and the loss is told of it.
void MoCo::select(int64_t step) {
  const int batch = pairs_->batch();
  const std::vector<int> places = shuffled_places(batch, options_.seed, step);
  pairs_->select(step, places);

  // The batch's other keys are no negatives yet.
  std::vector<ContrastPairing> pairings;
  for (const int i : own_places(batch))
    pairings.push_back({.positive = places[i], .first_skipped = 0, .skipped = batch});
  upload_values(pairings_, pairings);
  key_encoder_.select(options_.key_momentum);
}

Var MoCo::loss() {
  const int own = pairs_->batch() / ranks::count();
  const Tensor views = pairs_->render(model_->compute().dtype);
  key_encoder_.update();
  const Var keys = key_head_(key_encoder_.model().network()(views.slice(own, own)).main.map);
  const Var queries = query_head_(model_->network()(views.slice(0, own)).main.map);
  const Tensor candidates = queue_.push(ranks::gather(keys.value()));
  return mean_over_ranks(
      contrastive_loss(queries, candidates, {.pairings = pairings_, .temperature = options_.temperature}));
}

}  // namespace kerf
