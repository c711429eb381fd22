// MoCo v2 (Chen et al., 2020): a view must pick the key of its image's other view from a queue of earlier keys. The
// keys come from an encoder that trails the trained one, so that old keys stay comparable with new ones.
#pragma once

#include "kerf/data/view_pairs.h"
#include "kerf/nn/convolutions.h"
#include "kerf/train/method.h"
#include "kerf/train/moving_average.h"

namespace kerf {

struct MoCoOptions {
  float temperature = 0.2f;
  int queue = 65536;
  double key_momentum = 0.999;
  /// BatchNorm's. A query and its key are normalised among different images, or the statistics would give the key away.
  int groups = 8;
  uint64_t seed = 0;
};

class MoCo : public Method {
 public:
  /// The model is an encoder alone. It and the pairs must outlive the method.
  MoCo(const Model& model, PairSource& pairs, const MoCoOptions& options);

  void start() override;
  void select(int64_t step) override;
  Var loss() override;
  bool spans_ranks() const override { return true; }
  LazyTensors state() const override { return key_encoder_.state(); }
  void load_state(const NamedTensors& state) override { key_encoder_.load_state(state); }

 private:
  class Head {
   public:
    Head(const nn::Scope& scope, int width);
    /// At unit length.
    Var operator()(const Var& features) const;

   private:
    nn::Linear hidden_;
    nn::Linear output_;
  };

  /// The newest keys first.
  class Queue {
   public:
    Queue(const nn::Scope& scope, int length);
    Tensor keys() const;
    /// Adds `fresh` and drops as many of the oldest. It gives `fresh`, followed by the keys as they were.
    Tensor push(const Tensor& fresh) const;

   private:
    const nn::Parameter* keys_;
  };

  const Model* model_;
  PairSource* pairs_;
  MoCoOptions options_;
  MovingAverage key_encoder_;
  Head query_head_;
  Head key_head_;
  Queue queue_;
  Tensor pairings_;
};

}  // namespace kerf
