#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "kerf/nn/parameter.h"
#include "kerf/tensor/safetensors.h"

namespace kerf::nn {

/// How a model's layers behave in the next forward pass.
struct Mode {
  bool is_training = false;
  /// BatchNorm keeps to its running statistics, even in training.
  bool freezes_batch_norm = false;
  /// In training, BatchNorm cuts the batch into this many runs of images, each with statistics of its own.
  int batch_norm_groups = 1;
  /// BatchNorm takes the statistics of each rank's own images, instead of those of all ranks together.
  bool has_local_batch_norm = false;
  /// If set, BatchNorm in training pools its statistics here over all batches: see BatchNormArgs::pool.
  NamedTensors* batch_norm_pools = nullptr;
  /// A network with a second head runs it in training.
  bool uses_auxiliary_head = true;
  /// i64 [1] on the device, new at every step. Dropout forks its random numbers from it, or drops nothing.
  Tensor noise_seed;
  /// Which of a step's passes this is, where their gradients are accumulated.
  int pass = 0;
};

/// A model's memory. Each kind of value lies in one flat arena, in the order of declaration, so that the optimiser is
/// one kernel and a checkpoint a few copies.
struct Arenas {
  Tensor weights;       ///< f32
  Tensor gradients;     ///< f32, like `weights`; absent until training asks for them
  Tensor bf16_weights;  ///< the copy that convolutions read; absent in f32
  Tensor buffers;       ///< f32
};

/// A value for every element of the arenas, such as an earlier state or an optimiser's moments.
struct ArenaValues {
  Tensor weights;
  Tensor buffers;  ///< optional

  const Tensor& arena_of(const Parameter& parameter) const { return parameter.spec().is_buffer ? buffers : weights; }
};

/// All of a model's parameters. Layers declare theirs as they are built, and allocate() then gives them memory.
class ParameterStore {
 public:
  ParameterStore() = default;
  ParameterStore(const ParameterStore&) = delete;
  ParameterStore& operator=(const ParameterStore&) = delete;

  const Parameter& declare(std::string name, ParameterSpec spec);

  /// Gives memory, at zero, to what has been declared since the last call.
  void allocate(Device device, DType dtype);
  /// Draws the starting values that are not `given`. They depend on the seed and the parameter's name alone.
  void initialize(uint64_t seed, const NamedTensors& given = {}) const;
  /// Gives a gradient to each parameter, except those whose name starts with `frozen_prefix`.
  void enable_gradients(const std::optional<std::string>& frozen_prefix = std::nullopt);

  /// Before a backward pass: its first contribution to each gradient will overwrite.
  void reset_gradients() const;
  /// After a backward pass: zeroes the gradients that it did not reach.
  void complete_gradients() const;
  /// After `arenas().weights` was changed directly.
  void refresh_bf16_weights() const;

  const std::deque<Parameter>& all() const { return parameters_; }
  const Parameter* find(std::string_view name) const;
  /// The model's own trainable values, without padding.
  int64_t count() const;
  /// The length of the start of the arenas that the parameters named `prefix`... fill.
  int64_t leading_length(std::string_view prefix) const;
  /// Every parameter and buffer, as PyTorch's state_dict() would hold it.
  NamedTensors state() const { return make_all(lazy_state()); }
  /// The same, read from the arenas only when each tensor is made.
  LazyTensors lazy_state(const std::string& prefix = "") const {
    return unpack({arenas_.weights, arenas_.buffers}, prefix);
  }
  /// The inverse. A missing or misshapen tensor is an error, and then nothing is changed.
  void load_state(const NamedTensors& state, const std::string& prefix = "") const;

  /// The same two for other tensors that lie like the arenas, with `prefix` before each name.
  LazyTensors unpack(const ArenaValues& values, const std::string& prefix = "") const;
  void pack(const NamedTensors& tensors, const ArenaValues& values, const std::string& prefix = "") const;

  /// The caller may write them, so this drops what the layers have derived from them: see tensor/revision.h.
  const Arenas& arenas() const;
  /// A parameter's elements within an arena, or within a tensor that lies like one.
  static Tensor part_of(const Tensor& arena, const Parameter& parameter);
  Mode& mode() { return mode_; }

 private:
  /// Packs tensor_of(parameter) into `values`, on all cores.
  void fill(const ArenaValues& values, const std::function<Tensor(const Parameter&)>& tensor_of) const;

  std::deque<Parameter> parameters_;  // layers hold references into it
  int64_t weight_length_ = 0;
  int64_t buffer_length_ = 0;
  Arenas arenas_;
  Mode mode_;
};

/// A layer's place in the tree of names: `scope / "layer1" / 0` declares "layer1.0.weight".
class Scope {
 public:
  explicit Scope(ParameterStore& store) : store_(&store) {}

  Scope operator/(std::string_view name) const;
  Scope operator/(int index) const { return *this / std::to_string(index); }

  const Parameter& declare(std::string_view name, ParameterSpec spec) const;
  /// Ends in a dot, unless this is the root.
  const std::string& prefix() const { return prefix_; }
  const Mode& mode() const { return store_->mode(); }

 private:
  ParameterStore* store_;
  std::string prefix_;
};

/// Whether a name is that of a layer or buffer that only a training method uses. Model files leave these out.
bool serves_training_alone(std::string_view name);
Scope training_scope(ParameterStore& store);

/// Builds Layers(scope, args...) in a model's store, where they are initialised, optimised and checkpointed with the
/// rest. Call it before the Trainer is made.
template <class Layers, class... Args>
Layers add_training_layers(ParameterStore& store, Args&&... args) {
  Layers layers(training_scope(store), std::forward<Args>(args)...);
  store.allocate(store.arenas().weights.device(), store.arenas().bf16_weights ? DType::bf16 : DType::f32);
  return layers;
}

}  // namespace kerf::nn
