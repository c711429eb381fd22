#include "kerf/train/optimizer.h"

#include <cmath>

#include "kerf/tensor/upload.h"

namespace kerf {
namespace {

constexpr const char* kFirstMoments = "optimizer.first.";
constexpr const char* kSecondMoments = "optimizer.second.";

}  // namespace

Optimizer::Optimizer(const Model& model, const OptimizerOptions& options)
    : parameters_(&model.parameters()),
      options_(options),
      encoder_prefix_(model.network().encoder_prefix()),
      encoder_length_(options.encoder_rate_factor == 1 ? 0 : parameters_->leading_length(encoder_prefix_)) {
  const bool is_frozen = options.encoder_rate_factor == 0;
  model.parameters().enable_gradients(is_frozen ? std::optional(encoder_prefix_) : std::nullopt);
  const Device device = model.compute().device;
  const Shape& shape = parameters_->arenas().weights.shape();
  first_moments_ = Tensor::zeros(shape, DType::f32, device);
  if (options.kind == OptimizerKind::adamw) second_moments_ = Tensor::zeros(shape, DType::f32, device);
  rates_ = Tensor::empty({sizeof(kernels::StepRates)}, DType::u8, device);
  diverged_ = Tensor::zeros({1}, DType::i32, device);
}

void Optimizer::select(int64_t step) const {
  const double momentum = schedule().momentum(step);
  const auto correction = [&](double beta) { return static_cast<float>(1 / (1 - std::pow(beta, step + 1))); };
  const kernels::StepRates rates{static_cast<float>(schedule().rate(step)), static_cast<float>(momentum),
                                 correction(momentum), correction(kernels::kSecondBeta)};
  upload_value(rates_, rates);
}

void Optimizer::update() const {
  kernels::flag_non_finite(parameters_->arenas().gradients, diverged_);
  if (options_.kind == OptimizerKind::lars) {
    update_by_lars();
    return;
  }
  if (options_.encoder_rate_factor != 0) update_range(0, encoder_length_, options_.encoder_rate_factor);
  update_range(encoder_length_, first_moments_.numel() - encoder_length_, 1);
}

kernels::Update Optimizer::update_of(const std::function<Tensor(const Tensor&)>& part_of, double rate_factor) const {
  const nn::Arenas& arenas = parameters_->arenas();
  const auto part = [&](const Tensor& arena) { return arena ? part_of(arena) : arena; };
  return {.weights = part(arenas.weights),
          .gradients = part(arenas.gradients),
          .first_moments = part(first_moments_),
          .second_moments = part(second_moments_),
          .bf16_weights = part(arenas.bf16_weights),
          .rates = rates_,
          .withhold = diverged_,
          .rate_factor = static_cast<float>(rate_factor),
          .weight_decay = static_cast<float>(options_.weight_decay)};
}

void Optimizer::update_range(int64_t first, int64_t length, double rate_factor) const {
  const auto kernel = options_.kind == OptimizerKind::adamw ? kernels::adamw : kernels::sgd;
  kernel(update_of([&](const Tensor& arena) { return arena.slice(first, length); }, rate_factor));
}

void Optimizer::update_by_lars() const {
  for (const nn::Parameter& parameter : parameters_->all()) {
    if (!parameter.var().gradient()) continue;
    const auto part_of = [&](const Tensor& arena) { return nn::ParameterStore::part_of(arena, parameter); };
    kernels::Update update =
        update_of(part_of, parameter.name().starts_with(encoder_prefix_) ? options_.encoder_rate_factor : 1);
    // Biases and the scales of norms are neither decayed nor adapted.
    const bool adapts = parameter.spec().shape.rank() > 1;
    if (!adapts) update.weight_decay = 0;
    kernels::lars(update, adapts);
  }
}

bool Optimizer::has_diverged() const { return diverged_.to_vector<int>().front() != 0; }

LazyTensors Optimizer::state() const {
  LazyTensors state = parameters_->unpack({first_moments_}, kFirstMoments);
  state.merge(parameters_->unpack({second_moments_}, kSecondMoments));
  return state;
}

void Optimizer::load_state(const NamedTensors& state) const {
  parameters_->pack(state, {first_moments_}, kFirstMoments);
  if (second_moments_) parameters_->pack(state, {second_moments_}, kSecondMoments);
}

}  // namespace kerf
