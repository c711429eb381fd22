#include "kerf/models/weights/pretrained.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/ranges.h>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/models/weights/sources.h"

namespace kerf {
namespace {

using Names = std::vector<std::string>;

/// A model's encoder, or all the rest of it, by the parameters' names within that part.
using Part = std::map<std::string, const nn::Parameter*, std::less<>>;

/// What a file has for a model.
struct Match {
  NamedTensors values;  ///< by the model's names
  bool has_decoder = false;
  int64_t classes = 0;  ///< in the file, as are the channels
  int64_t channels = 0;
  Names untouched;  ///< in the model
  Names unused;     ///< in the file
};

std::string_view first_part(std::string_view name) { return name.substr(0, name.find('.')); }

/// Such as "a, b, c and 20 more".
std::string some_of(const Names& names) {
  const size_t shown = std::min<size_t>(names.size(), 3);
  const std::string rest = shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : "";
  return fmt::format("{}{}", fmt::join(names.begin(), names.begin() + shown, ", "), rest);
}

/// Of the start that all the names have.
size_t shared_length(const Names& names) {
  std::string_view shared = names.front();
  for (const std::string& name : names) shared = {shared.begin(), std::ranges::mismatch(shared, name).in1};
  return shared.size();
}

/// Such as "decoder (50 tensors), head.weight": the names, gathered by the first part in which they differ.
std::string summary_of(const Names& names) {
  const size_t shared = shared_length(names);
  Names groups;
  std::map<std::string, int> counts;
  for (const std::string& name : names) ++counts[name.substr(0, name.find('.', shared))];
  for (const auto& [group, count] : counts)
    groups.push_back(count == 1 ? group : fmt::format("{} ({} tensors)", group, count));
  return some_of(groups);
}

/// Where a part lies in a file: the prefixes under which most of its names are found.
struct Location {
  Names prefixes;
  size_t names_found = 0;
};

Location locate(const Part& part, const NamedTensors& file) {
  std::map<std::string_view, size_t> counts;
  for (const auto& [whole_name, tensor] : file) {
    const std::string_view name = whole_name;
    for (size_t start = 0; start < name.size(); ++start) {
      if ((start == 0 || name[start - 1] == '.') && part.contains(name.substr(start))) ++counts[name.substr(0, start)];
    }
  }
  Location best;
  for (const auto& [prefix, count] : counts) {
    if (count > best.names_found) best = {.names_found = count};
    if (count == best.names_found) best.prefixes.emplace_back(prefix);
  }
  return best;
}

bool differs_only_on(int axis, const Shape& a, const Shape& b) {
  return a != b && a.rank() == b.rank() && axis < a.rank() && a[axis] > 0 && a.with(axis, b[axis]) == b;
}

Tensor to_finite_floats(const Tensor& tensor, const std::string& name) {
  const DType dtype = tensor.dtype();
  require(dtype == DType::f32 || dtype == DType::bf16 || dtype == DType::f64, "{} holds {}, not real numbers", name,
          name_of(dtype));
  Tensor floats = tensor;
  if (dtype != DType::f32) {
    floats = Tensor::empty(tensor.shape(), DType::f32);
    dispatch<bf16, double>(dtype, [&]<class T>() { std::ranges::copy(tensor.span<T>(), floats.data<float>()); });
  }
  require(std::ranges::all_of(floats.span<float>(), [](float value) { return std::isfinite(value); }),
          "{} holds NaN or infinity", name);
  return floats;
}

/// segmentation_models_pytorch's rule, which keeps the response to a grey image about the same: one channel gets the
/// sum of the filters; more take them in turn, scaled.
Tensor adapt_filter(const Tensor& filter, int64_t channels) {
  const int64_t before = filter.shape()[1];
  const int64_t taps = filter.shape()[2] * filter.shape()[3];
  const float scale = channels == 1 ? 1 : static_cast<float>(before) / channels;
  const Tensor adapted = Tensor::zeros(filter.shape().with(1, channels), DType::f32);
  for (int64_t out = 0; out < filter.shape()[0]; ++out) {
    for (int64_t i = 0; i < (channels == 1 ? before : channels); ++i) {
      const float* from = filter.data<float>() + (out * before + i % before) * taps;
      float* to = adapted.data<float>() + (out * channels + i % channels) * taps;
      for (int64_t tap = 0; tap < taps; ++tap) to[tap] += scale * from[tap];
    }
  }
  return adapted;
}

/// Pairs a model's parameters with a file's tensors. Its errors give the fault alone.
class Matcher {
 public:
  Matcher(const Model& model, const Weights& weights) : model_(model), origin_(weights.origin), file_(weights.tensors) {
    const std::string prefix = model.network().encoder_prefix();
    for (const nn::Parameter& parameter : model.parameters().all()) {
      if (nn::serves_training_alone(parameter.name())) continue;
      if (first_layer_ == nullptr && parameter.spec().shape.rank() == 4) first_layer_ = &parameter;
      const bool is_in_encoder = parameter.name().starts_with(prefix);
      (is_in_encoder ? encoder_ : decoder_)[parameter.name().substr(is_in_encoder ? prefix.size() : 0)] = &parameter;
    }
    match_.classes = model.spec().class_count();
    match_.channels = model.spec().channels();
  }

  Match run() && {
    const Location encoder = locate(encoder_, file_);
    if (encoder.names_found == 0) {
      fail("none of its names, such as {}, is like the encoder's, such as {}. Check --encoder", file_.begin()->first,
           encoder_.begin()->first);
    }
    const std::string encoder_prefix = only_prefix(encoder);
    take(encoder_, encoder_prefix, "Give the --encoder that it was made for");

    // Different decoders share a few names, such as that of the classifier.
    const Location decoder = locate(decoder_, file_);
    const bool is_found = decoder.names_found > decoder_.size() / 2;
    match_.has_decoder = is_found || decoder_.empty();
    if (is_found) {
      const std::string way_on = "To train on its encoder alone, give " + option_for(encoder_prefix);
      // segmentation_models_pytorch keeps timm's encoders under this name. Dilation changes no tensor.
      require(model_.spec().architecture != "deeplabv3plus" || !encoder_prefix.ends_with("encoder.model."),
              "its encoder is timm's, which dilates by another rule. {}", way_on);
      take(decoder_, only_prefix(decoder), way_on);
    } else {
      for (const auto& [name, parameter] : decoder_) match_.untouched.push_back(name);
    }
    for (const auto& [name, tensor] : file_) match_.unused.push_back(name);
    return std::move(match_);
  }

 private:
  std::string option_for(const std::string& prefix) const {
    return fmt::format("--weights '{}#{}'", origin_, prefix.substr(0, prefix.size() - 1));
  }

  std::string only_prefix(const Location& location) const {
    const Names& prefixes = location.prefixes;
    if (prefixes.size() == 1) return prefixes.front();
    // The shortest choice that tells them apart keeps the decoder too.
    const std::string& last = prefixes.back();
    fail("it holds the network more than once, under {}. Choose one, as in {}", some_of(prefixes),
         option_for(last.substr(0, last.find('.', shared_length(prefixes)) + 1)));
  }

  /// Moves a whole part from the file to the match.
  void take(const Part& part, const std::string& prefix, const std::string& way_on) {
    Names missing;
    Names misshapen;
    std::set<std::string_view> groups;
    for (const auto& [name, parameter] : part) {
      groups.insert(first_part(name));
      const auto found = file_.extract(prefix + name);
      if (!found && name.starts_with("aux")) {  // a second head serves training alone
        match_.untouched.push_back(name);
      } else if (!found) {
        missing.push_back(prefix + name);
      } else if (!take(*parameter, to_finite_floats(found.mapped(), found.key()))) {
        misshapen.push_back(fmt::format("{} is {}, not {}", found.key(), found.mapped().shape().text(),
                                        parameter->spec().shape.text()));
      }
    }
    // Every tensor of a ResNet-18 is in a ResNet-34 too: only those that are left over tell the two apart.
    groups.erase("_blocks");  // but EfficientNets differ in their shapes, and PSPNet uses only the first blocks
    Names surplus;
    for (const auto& [name, tensor] : file_) {
      if (name.starts_with(prefix) && groups.contains(first_part(std::string_view(name).substr(prefix.size()))))
        surplus.push_back(name);
    }
    require(misshapen.empty(), "{}. {}", some_of(misshapen), way_on);
    require(missing.empty(), "it lacks {}. {}", some_of(missing), way_on);
    require(surplus.empty(), "its network is a larger one, which also has {}. {}", some_of(surplus), way_on);
  }

  /// False if the tensor cannot serve the parameter.
  bool take(const nn::Parameter& parameter, const Tensor& tensor) {
    const Shape& wanted = parameter.spec().shape;
    const bool is_first_layer = &parameter == first_layer_;
    const bool may_be_classifier =
        wanted[0] == model_.spec().class_count() && (decoder_.empty() || decoder_.contains(parameter.name()));
    if (tensor.shape() == wanted) {
      match_.values[parameter.name()] = tensor;
    } else if (is_first_layer && differs_only_on(1, tensor.shape(), wanted)) {
      match_.channels = tensor.shape()[1];
      match_.values[parameter.name()] = adapt_filter(tensor, wanted[1]);
    } else if (may_be_classifier && differs_only_on(0, tensor.shape(), wanted)) {
      match_.classes = tensor.shape()[0];
      match_.untouched.push_back(parameter.name());
    } else {
      return false;
    }
    return true;
  }

  const Model& model_;
  std::string origin_;
  NamedTensors file_;  // what has not been taken yet
  Part encoder_;
  Part decoder_;
  const nn::Parameter* first_layer_ = nullptr;
  Match match_;
};

Match match_weights(const Model& model, const Weights& weights) {
  const ModelSpec& spec = model.spec();
  try {
    if (weights.spec) {
      require(weights.spec->encoder == spec.encoder, "it was trained on another encoder. Give --encoder {}",
              weights.spec->encoder);
      require(weights.spec->architecture != "pspnet" || spec.architecture == "pspnet",
              "it is a pspnet, whose encoder ends at stride 8. Start from a run of any other --model");
    }
    return Matcher(model, weights).run();
  } catch (const Error& error) {
    fail("{} does not fit {} on {}: {}", weights.origin, spec.architecture, spec.encoder, error.what());
  }
}

void report_match(const Model& model, const Match& match, const std::string& origin) {
  const ModelSpec& spec = model.spec();
  note("loaded {} of the model's {} tensors from {}{}", match.values.size(),
       match.values.size() + match.untouched.size(), origin, match.has_decoder ? "" : ": the encoder");
  if (match.channels != spec.channels())
    note("  first layer adapted from {} to {} channel(s)", match.channels, spec.channels());
  if (match.classes != spec.class_count())
    note("  classifier reset: it had {} classes, and now has {}", match.classes, spec.class_count());
  if (!match.untouched.empty()) note("  not loaded, so random: {}", summary_of(match.untouched));
  if (!match.unused.empty()) note("  not used from the file: {}", summary_of(match.unused));
}

}  // namespace

NamedTensors pretrained_weights(const Model& model, const std::string& source) {
  if (source == "none") return {};
  const Weights weights = read_weights(source, model.spec());
  Match match = match_weights(model, weights);
  report_match(model, match, weights.origin);
  return std::move(match.values);
}

Model load_trained(ModelSpec spec, const std::string& source, Compute compute) {
  const Weights weights = read_weights(source, spec);
  if (spec.classes.empty()) {
    spec.classes = {"0"};
    const int64_t count = match_weights(Model(spec, {Device::cpu, DType::f32}), weights).classes;
    while (spec.class_count() < count) spec.classes.push_back(std::to_string(spec.class_count()));
  }
  Model model(spec, compute);
  const Match match = match_weights(model, weights);
  require(match.has_decoder,
          "{} has the encoder, but not the rest of {}. Check --model, or train from it with kerf train", weights.origin,
          spec.architecture);
  require(match.classes == spec.class_count(), "{} has {} classes, not {}. Check --classes", weights.origin,
          match.classes, spec.class_count());
  require(match.channels == spec.channels(),
          "{} takes images of {} channel(s), not {}. Give a mean and a deviation for each", weights.origin,
          match.channels, spec.channels());
  model.parameters().initialize(0, match.values);
  report_match(model, match, weights.origin);
  return model;
}

}  // namespace kerf
