#include "kerf/train/planning/model_choice.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/models/decoders/encoder_alone.h"
#include "kerf/models/model.h"
#include "kerf/models/registry.h"

namespace kerf {
namespace {

// The model that --weights names, if kerf wrote it.
std::optional<ModelSpec> starting_model(const std::string& weights) {
  std::error_code not_a_path;
  if (weights == "none" || weights == "imagenet" || weights == "coco" || !fs::exists(weights, not_a_path)) return {};
  const fs::path file = Model::file_of(weights);
  return file.extension() == ".safetensors" ? spec_in(load_safetensors_metadata(file), file) : std::nullopt;
}

Normalization choose_normalization(const ImageFormat& format, const std::optional<ModelSpec>& start) {
  if (start && start->channels() == format.channels && start->image_dtype == format.dtype) return start->normalization;
  if (format.channels == 3 && format.dtype == DType::u8) return Normalization::imagenet();
  Normalization measured{format.mean, format.deviation};
  std::ranges::replace(measured.deviation, 0.0, 1.0);
  return measured;
}

std::string usual_model(const std::string& weights) { return weights == "coco" ? "deeplabv3" : "unet"; }

}  // namespace

void choose_model(Recipe& recipe, const ImageFormat& format) {
  if (!recipe.model || !recipe.encoder || recipe.mean.empty()) {
    const std::optional<ModelSpec> start = starting_model(recipe.weights);
    const bool has_decoder = start && start->architecture != kEncoderAlone;
    recipe.model = recipe.model.value_or(has_decoder ? start->architecture : usual_model(recipe.weights));
    recipe.encoder = recipe.encoder.value_or(start ? start->encoder : usual_encoder(*recipe.model));
    if (recipe.mean.empty()) {
      const Normalization normalization = choose_normalization(format, start);
      recipe.mean = normalization.mean;
      recipe.deviation = normalization.deviation;
    }
  }
  const bool has_encoder = *recipe.encoder != kNoEncoder;
  if (recipe.weights.empty()) recipe.weights = has_encoder ? "imagenet" : "none";
  require<UsageError>(has_encoder || (!recipe.freeze_encoder && !recipe.encoder_lr),
                      "{} has no separate encoder to freeze, or to give its own rate", *recipe.model);
  require(std::ssize(recipe.mean) == format.channels, "--mean has {} value(s), but the images have {} channel(s)",
          recipe.mean.size(), format.channels);
}

}  // namespace kerf
