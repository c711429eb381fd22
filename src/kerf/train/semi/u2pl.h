#pragma once

#include "kerf/kernels/augment/cut_mix.h"
#include "kerf/kernels/pixel_contrast/banks.h"
#include "kerf/kernels/pixel_contrast/roles.h"
#include "kerf/models/decoders/u2pl_head.h"
#include "kerf/train/method.h"
#include "kerf/train/moving_average.h"
#include "kerf/train/semi/task.h"

namespace kerf {

/// U2PL (Wang et al., 2022). A teacher, whose weights trail the model's, labels the unlabelled images. The model learns
/// those labels where the teacher is sure. Where it is not, it still knows which classes a pixel is not, and such
/// pixels become the negatives of a contrastive loss. The teacher is the result.
class U2pl : public Method {
 public:
  /// The unlabelled examples need blank masks, which show where a window overhangs its image. That part counts nowhere.
  explicit U2pl(SemiTask task);

  void select(int64_t step) override;
  int phase() const override { return is_supervised_ ? 0 : 1; }
  Var loss() override { return is_supervised_ ? supervised_loss() : full_loss(); }
  void after_update() override { teacher_.update(); }

  void start() override { teacher_.start(); }
  LazyTensors state() const override;
  void load_state(const NamedTensors& state) override;
  const Model* result() const override { return &teacher_.model(); }

 private:
  enum class Statistics { running, batch };

  Var supervised_loss() const;
  Var full_loss() const;
  Logits ask_teacher(const Tensor& images, Statistics statistics) const;
  /// Fills `mixed` with the unlabelled batch after CutMix, and gives the teacher's labels for it.
  Tensor render_pseudo_labelled(const Tensor& mixed) const;
  Var contrastive_loss(const Logits& student, const Logits& teacher, kernels::RoleInputs pixels) const;

  SemiTask task_;
  MovingAverage teacher_;
  U2plHead student_head_;
  U2plHead teacher_head_;
  kernels::NegativeBanks banks_;
  // Of the selected step.
  bool is_supervised_ = true;
  Tensor boxes_;
  Tensor unreliable_percent_;
};

}  // namespace kerf
