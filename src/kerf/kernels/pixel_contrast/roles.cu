#include "kerf/kernels/launch/for_each.cuh"
#include "kerf/kernels/metrics/choice.cuh"
#include "kerf/kernels/pixel_contrast/roles.h"

namespace kerf::kernels {
namespace {

constexpr float kLeastAnchorProbability = 0.3f;
constexpr int kUsualHighRanks = 3;
constexpr int kLowRanksEnd = 20;

template <class T>
KERF_HOST_DEVICE int rank_of(int c, const PixelChoice<T>& choice) {
  const float own = choice.logit(c);
  int rank = 0;
  choice.each_logit(0, [&](int other, float logit) {
    if (logit > own || (logit == own && other < c)) ++rank;
  });
  return rank;
}

template <class T>
struct AssignRoles {
  ResizedLogits<T> teacher;
  PixelGrid coarse;
  ResizeAxis rows;
  ResizeAxis columns;
  Nhwc labelled;
  const uint8_t* truth;
  const uint8_t* pseudo_labels;
  const float* entropy;
  const float* limits;
  int classes;
  int high_ranks;
  uint8_t* roles;

  KERF_HOST_DEVICE static uint8_t confident_role(int c, const PixelChoice<T>& choice) {
    const bool is_likely = Softmax(choice).probability(choice.logit(c)) > kLeastAnchorProbability;
    return is_likely ? kConfident | kAnchor : uint8_t{kConfident};
  }

  KERF_HOST_DEVICE uint8_t labelled_role(int c, const PixelChoice<T>& choice, int64_t nearest) const {
    if (truth[nearest] == c) return confident_role(c, choice);
    return truth[nearest] != kVoid && rank_of(c, choice) < high_ranks ? uint8_t{kNegative} : 0;
  }

  KERF_HOST_DEVICE uint8_t unlabelled_role(int c, const PixelChoice<T>& choice, int64_t nearest) const {
    const uint8_t role = entropy[nearest] <= limits[0] && pseudo_labels[nearest] == c ? confident_role(c, choice) : 0;
    if (entropy[nearest] < limits[1]) return role;
    const int rank = rank_of(c, choice);
    return rank >= high_ranks && rank < kLowRanksEnd ? role | kNegative : role;
  }

  KERF_HOST_DEVICE void operator()(int64_t pixel, int c) const {
    const PixelIndex at = coarse[pixel];
    const PixelChoice<T> choice = teacher.at(at, 0);
    const int64_t nearest = labelled.offset(at.image, rows.taps(at.y).first, columns.taps(at.x).first);
    roles[pixel * classes + c] = at.image < labelled.n ? labelled_role(c, choice, nearest)
                                                       : unlabelled_role(c, choice, nearest - labelled.pixels());
  }
};

}  // namespace

Tensor pixel_roles(const RoleInputs& inputs) {
  const Nhwc coarse = inputs.teacher_logits.nhwc();
  const Nhwc full = inputs.truth.nhwc();
  Tensor roles = Tensor::empty({coarse.pixels(), inputs.classes}, DType::u8, inputs.truth.device());
  dispatch_float(inputs.teacher_logits.dtype(), [&]<class T>() {
    for_each(roles.device(), {coarse.pixels(), inputs.classes},
             AssignRoles<T>{.teacher = ResizedLogits<T>(inputs.teacher_logits, coarse, {inputs.classes}),
                            .coarse = PixelGrid(coarse.size()),
                            .rows = ResizeAxis(full.h, coarse.h, Interpolation::nearest),
                            .columns = ResizeAxis(full.w, coarse.w, Interpolation::nearest),
                            .labelled = full,
                            .truth = inputs.truth.data<uint8_t>(),
                            .pseudo_labels = inputs.pseudo_labels.data<uint8_t>(),
                            .entropy = inputs.entropy.data<float>(),
                            .limits = inputs.limits.data<float>(),
                            .classes = inputs.classes,
                            // Of three classes or fewer, none would rank low.
                            .high_ranks = inputs.classes > kUsualHighRanks ? kUsualHighRanks : 1,
                            .roles = roles.data<uint8_t>()});
  });
  return roles;
}

}  // namespace kerf::kernels
