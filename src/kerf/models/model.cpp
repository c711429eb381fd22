#include "kerf/models/model.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/run_files.h"
#include "kerf/kernels/augment/views.h"
#include "kerf/models/decoders/encoder_alone.h"
#include "kerf/models/registry.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

Tensor to_tensor(const Normalization& normalization, Device device) {
  const size_t channels = normalization.mean.size();
  const size_t padded = round_up(channels, kChannelMultiple);
  std::vector<float> table(2 * padded);
  for (size_t c = 0; c < channels; ++c) {
    table[c] = static_cast<float>(normalization.mean[c]);
    table[padded + c] = static_cast<float>(1 / normalization.deviation.at(c));
  }
  return Tensor::from(table, {2, static_cast<int64_t>(padded)}, device);
}

std::unique_ptr<Network> build_network(const ModelSpec& spec, nn::ParameterStore& parameters) {
  const MakeNetwork make = spec.architecture == kEncoderAlone ? encoder_alone : find_architecture(spec.architecture);
  return make({.root = nn::Scope(parameters),
               .make_encoder = find_encoder(spec.encoder),
               .encoder_name = spec.encoder,
               .channels = spec.channels(),
               .classes = spec.class_count()});
}

Tensor logits_at_once(const Network& network, const Tensor& input) { return network(input).main.resized().value(); }

Tensor logits_by_windows(const Network& network, const Tensor& input, WindowGrid grid) {
  const Tensor windows = kernels::cut_windows(input, grid);
  const int64_t count = windows.nhwc().n;
  // No pass takes more memory than the whole input would. On a CPU, a small one also stays in the caches.
  constexpr int64_t kCpuPassPixels = 1 << 17;
  const int64_t whole = input.nhwc().pixels();
  const int64_t pixels = input.device() == Device::cpu ? std::min(whole, kCpuPassPixels) : whole;
  const int64_t per_pass = std::max<int64_t>(pixels / grid.window().area(), 1);

  Tensor logits;
  for (int64_t first = 0; first < count; first += per_pass) {
    const Tensor part = logits_at_once(network, windows.slice(first, std::min(per_pass, count - first)));
    const Nhwc shape = part.nhwc();
    if (!logits) logits = Tensor::empty({count, shape.h, shape.w, shape.c}, part.dtype(), part.device());
    logits.slice(first, shape.n).copy_from(part);
  }
  return kernels::blend_windows(logits, grid);
}

}  // namespace

Model::Model(ModelSpec spec, Compute compute)
    : spec_(std::move(spec)),
      compute_(compute),
      parameters_(std::make_unique<nn::ParameterStore>()),
      network_(build_network(spec_, *parameters_)),
      normalization_(to_tensor(spec_.normalization, compute.device)) {
  parameters_->allocate(compute.device, compute.dtype);
}

fs::path Model::file_of(const fs::path& run_or_file) {
  if (!fs::is_directory(run_or_file)) return run_or_file;
  fs::path file = run_or_file / run_files::kBest;
  require(fs::exists(file), "{} has no best.safetensors: it is not a run, or its first epoch has not ended",
          run_or_file);
  return file;
}

ModelSpec Model::spec_of(const fs::path& run_or_file) {
  const fs::path file = file_of(run_or_file);
  const std::optional<ModelSpec> spec = spec_in(load_safetensors_metadata(file), file);
  require(spec.has_value(), "{} holds weights, but does not say of which model: kerf did not write it", file);
  require(
      spec->architecture != kEncoderAlone,
      "{0} holds a pretrained encoder, which has no classes yet. Train a model from it: kerf train DATA --weights {0}",
      run_or_file);
  return *spec;
}

Model Model::load(const fs::path& run_or_file, Compute compute) {
  Model model(spec_of(run_or_file), compute);
  const fs::path file = file_of(run_or_file);
  const TensorFile contents = load_safetensors(file);
  try {
    model.parameters().load_state(contents.tensors);
  } catch (const Error& error) {
    fail("{} is damaged: {}", file, error.what());
  }
  return model;
}

Tensor Model::logits(const Tensor& images) const {
  require(images.nhwc().c == spec_.channels(), "the model takes images of {} channel(s), not {}", spec_.channels(),
          images.nhwc().c);
  require(images.dtype() == spec_.image_dtype,
          "the model was trained on {} images, whose range differs from that of {}", name_of(spec_.image_dtype),
          name_of(images.dtype()));
  const Size size = spec_.input_size(images.nhwc().size());
  const Tensor input = new_input(images.nhwc().n, size);
  kernels::render_whole(images.to(compute_.device), normalization_, input);
  parameters_->mode().is_training = false;
  const WindowGrid grid = spec_.windows_over(size);
  return grid.count() == 1 ? logits_at_once(*network_, input) : logits_by_windows(*network_, input, grid);
}

Tensor Model::new_input(int batch, Size size) const {
  return Tensor::empty({batch, size.height, size.width, normalization_.shape()[1]}, compute_.dtype, compute_.device);
}

}  // namespace kerf
