#include "kerf/train/checkpoint.h"

#include "kerf/base/error.h"

namespace kerf {
namespace {

// last.safetensors holds the best weights too, and is written first, so a kill between the two writes loses nothing.
constexpr const char* kBestPrefix = "best.";

RunState restore(const TensorFile& file, const Trainer& trainer) {
  const auto read = [&](const std::string& key, auto& value) {
    require(file.metadata.contains(key), "its {} is missing", key);
    from_text(file.metadata.at(key), value);
  };
  const Model& model = trainer.result();
  RunState state;
  uint64_t step = 0;
  read("step", step);
  state.step = static_cast<int64_t>(step);
  read("data_digest", state.data_digest);
  read("best_epoch", state.best.epoch);
  if (file.metadata.contains("best_score")) read("best_score", state.best.score.emplace());
  if (state.best.epoch > 0) {
    const nn::Arenas& arenas = model.parameters().arenas();
    state.best.values = {Tensor::empty_like(arenas.weights), Tensor::empty_like(arenas.buffers)};
    model.parameters().pack(file.tensors, state.best.values, kBestPrefix);
  }
  trainer.load_state(file.tensors);
  return state;
}

}  // namespace

void save_checkpoint(const RunFolder& folder, const Trainer& trainer, const RunState& state) {
  const Model& model = trainer.result();
  LazyTensors tensors = trainer.state();
  if (state.best.epoch > 0) tensors.merge(model.parameters().unpack(state.best.values, kBestPrefix));
  std::map<std::string, std::string> metadata = to_metadata(model.spec());
  metadata["step"] = std::to_string(state.step);
  metadata["data_digest"] = to_text(state.data_digest);
  metadata["best_epoch"] = to_text(state.best.epoch);
  if (state.best.score) metadata["best_score"] = to_text(*state.best.score);
  save_safetensors(folder.last(), tensors, metadata);
  save_best(folder, model, state.best);
}

void save_best(const RunFolder& folder, const Model& model, const BestEpoch& best) {
  if (best.epoch == 0) return;
  LazyTensors tensors = model.parameters().unpack(best.values);
  std::erase_if(tensors, [](const auto& named) { return nn::serves_training_alone(named.first); });
  save_safetensors(folder.best(), tensors, to_metadata(model.spec()));
}

RunState load_checkpoint(const RunFolder& folder, const Trainer& trainer) {
  try {
    const TensorFile file = load_safetensors(folder.last());
    require(spec_in(file.metadata, folder.last()).has_value(), "{} is not a checkpoint", folder.last());
    try {
      return restore(file, trainer);
    } catch (const Error& error) {
      fail("{} is damaged: {}", folder.last(), error.what());
    }
  } catch (const Error& error) {
    if (!fs::exists(folder.best())) throw;
    fail("{}. The newest other weights are in {}, from which --weights can start a new run", error.what(),
         folder.best());
  }
}

}  // namespace kerf
