#include "kerf/models/model_spec.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/json.h"
#include "kerf/base/settings.h"
#include "kerf/base/text.h"
#include "kerf/models/decoders/encoder_alone.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

using Json = nlohmann::json;

constexpr int kMostChannels = 4096;

ModelSpec parse_spec(const Metadata& metadata) {
  const auto text = [&](const std::string& key) {
    require(metadata.contains(key), "'{}' is missing", key);
    return metadata.at(key);
  };
  ModelSpec spec{.architecture = text("architecture"),
                 .encoder = text("encoder"),
                 .classes = Json::parse(text("classes")),
                 .normalization = {.mean = Json::parse(text("mean")), .deviation = Json::parse(text("deviation"))}};
  from_text(text("multilabel"), spec.multilabel);
  constexpr std::array kImageTypes{DType::u8, DType::u16, DType::f32};
  spec.image_dtype = kImageTypes[index_of_choice(text("image_dtype"), {"u8", "u16", "f32"})];
  if (metadata.contains("size")) from_text(text("size"), spec.size.emplace());
  if (metadata.contains("training_data")) Json::parse(text("training_data")).get_to(spec.training_data);
  if (metadata.contains("shrink")) from_text(text("shrink"), spec.shrink);
  if (metadata.contains("window")) from_text(text("window"), spec.window.emplace());
  require(spec.shrink >= 1, "images are shrunk by {}", spec.shrink);

  const auto& [mean, deviation] = spec.normalization;
  require(spec.classes.empty() == (spec.architecture == kEncoderAlone) && spec.class_count() <= kMaxClasses,
          "{} classes", spec.class_count());
  require(!mean.empty() && mean.size() <= kMostChannels && mean.size() == deviation.size() &&
              std::ranges::min(deviation) > 0,
          "an impossible normalisation");
  return spec;
}

}  // namespace

Normalization Normalization::imagenet() { return {{123.675, 116.28, 103.53}, {58.395, 57.12, 57.375}}; }

Size ModelSpec::input_size(Size image) const {
  return size.value_or(Size{(image.height - 1) / shrink + 1, (image.width - 1) / shrink + 1});
}

Metadata to_metadata(const ModelSpec& spec) {
  Metadata metadata{{"format", "pt"},  // tells other libraries that the names and layouts are PyTorch's
                    {"kerf_format", to_text(kFormatVersion)},
                    {"architecture", spec.architecture},
                    {"encoder", spec.encoder},
                    {"classes", json_text(Json(spec.classes))},
                    {"multilabel", to_text(spec.multilabel)},
                    {"mean", json_text(Json(spec.normalization.mean))},
                    {"deviation", json_text(Json(spec.normalization.deviation))},
                    {"image_dtype", std::string(name_of(spec.image_dtype))}};
  if (spec.size) metadata["size"] = to_text(*spec.size);
  if (!spec.training_data.empty()) metadata["training_data"] = json_text(Json(spec.training_data));
  if (spec.shrink > 1) metadata["shrink"] = to_text(spec.shrink);
  if (spec.window) metadata["window"] = to_text(*spec.window);
  return metadata;
}

std::optional<ModelSpec> spec_in(const Metadata& metadata, const fs::path& file) {
  const auto version = metadata.find("kerf_format");
  if (version == metadata.end()) return std::nullopt;
  require(parse_number<int>(version->second) == kFormatVersion,
          "{} has format version {}, and this kerf reads version {}; update kerf", file, version->second,
          kFormatVersion);
  try {
    return parse_spec(metadata);
  } catch (const std::exception& error) {
    fail("{} is damaged: its description of the model has a fault: {}", file, error.what());
  }
}

}  // namespace kerf
