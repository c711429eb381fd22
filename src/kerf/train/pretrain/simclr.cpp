#include "kerf/train/pretrain/simclr.h"

#include "kerf/autograd/contrast_ops.h"
#include "kerf/autograd/rank_ops.h"
#include "kerf/tensor/upload.h"

namespace kerf {
namespace {

constexpr int kProjectionWidth = 128;

const nn::Parameter* declare_projection(const nn::Scope& scope, int in, int out) {
  return &scope.declare("weight", {{out, in}, nn::normal(0.01), nn::Layout::filter});
}

/// Each of this rank's views is a query, against all ranks' views but itself.
Tensor pair_views(int batch, Device device) {
  std::vector<ContrastPairing> pairings;
  for (const int view : own_places(2 * batch)) {
    pairings.push_back({.positive = (view + batch) % (2 * batch), .first_skipped = view, .skipped = 1});
  }
  Tensor tensor = Tensor::empty({std::ssize(pairings), sizeof(ContrastPairing)}, DType::u8, device);
  upload_values(tensor, pairings);
  return tensor;
}

}  // namespace

SimClr::Head::Head(const nn::Scope& scope, int width)
    : hidden_(declare_projection(scope / "hidden", width, width)),
      hidden_norm_(scope / "hidden_norm", width),
      output_(declare_projection(scope / "output", width, kProjectionWidth)),
      output_norm_(scope / "output_norm", kProjectionWidth, {.activation = Activation::none, .learns_shift = false}) {}

Var SimClr::Head::operator()(const Var& features) const {
  const Var hidden = hidden_norm_(conv2d(features, hidden_->var(), {}, {}));
  return output_norm_(conv2d(hidden, output_->var(), {}, {}));
}

SimClr::SimClr(const Model& model, PairSource& pairs, float temperature)
    : model_(&model),
      pairs_(&pairs),
      temperature_(temperature),
      head_(nn::add_training_layers<Head>(model.parameters(), model.network().features().channels)),
      pairings_(pair_views(pairs.batch(), model.compute().device)) {}

Var SimClr::loss() {
  // Both views go through as one batch, and so share BatchNorm's statistics.
  const Var features = model_->network()(pairs_->render(model_->compute().dtype)).main.map;
  const Var embeddings = normalize_rows(head_(features));
  // NT-Xent, summed over an image's two views. The scale matters to what LARS leaves to plain momentum.
  const ContrastOptions options{.pairings = pairings_, .temperature = temperature_, .weight = 2};
  return mean_over_ranks(contrastive_loss(embeddings, gather_rows(embeddings), options));
}

void silence_residual_branches(const Model& model) {
  const nn::ParameterStore& store = model.parameters();
  const std::string_view last_scale =
      store.find("encoder.layer1.0.bn3.weight") != nullptr ? "bn3.weight" : "bn2.weight";
  for (const nn::Parameter& parameter : store.all()) {
    if (!parameter.name().starts_with("encoder.layer") || !parameter.name().ends_with(last_scale)) continue;
    parameter.assign(Tensor::zeros(parameter.spec().shape, DType::f32));
  }
}

}  // namespace kerf
