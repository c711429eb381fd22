#pragma once

#include <memory>

#include "kerf/models/compute.h"
#include "kerf/models/model_spec.h"
#include "kerf/models/network.h"

namespace kerf {

/// A network with its weights, ready to run on one device.
class Model {
 public:
  /// With all weights zero. `parameters().initialize(seed)` draws random ones.
  Model(ModelSpec spec, Compute compute);

  /// From a run's folder, which means its best.safetensors, or from a model file.
  static Model load(const fs::path& run_or_file, Compute compute);
  static ModelSpec spec_of(const fs::path& run_or_file);
  static fs::path file_of(const fs::path& run_or_file);
  TensorFile to_file() const { return {parameters_->state(), to_metadata(spec_)}; }

  /// Inference. `images` is [N, H, W, channels] as the files hold it, on either device. The result is
  /// [N, h, w, classes padded to 8] on the model's device, where h x w is `spec().input_size()` of the images.
  Tensor logits(const Tensor& images) const;

  /// The network itself, on normalised and padded images, in the current `parameters().mode()`.
  const Network& network() const { return *network_; }
  /// As kernels::render_views takes it.
  const Tensor& normalization() const { return normalization_; }
  /// An unwritten input for the network.
  Tensor new_input(int batch, Size size) const;

  const ModelSpec& spec() const { return spec_; }
  Compute compute() const { return compute_; }
  nn::ParameterStore& parameters() const { return *parameters_; }

 private:
  ModelSpec spec_;
  Compute compute_;
  std::unique_ptr<nn::ParameterStore> parameters_;
  std::unique_ptr<Network> network_;
  Tensor normalization_;
};

}  // namespace kerf
