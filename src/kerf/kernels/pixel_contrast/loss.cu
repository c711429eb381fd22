// Every class has its 256 anchors at every step. Those of a class that takes no part have no pixel, and are passed
// over.
#include "kerf/kernels/launch/sum_images.cuh"
#include "kerf/kernels/pixel_contrast/loss.h"
#include "kerf/kernels/pixel_contrast/roles.h"
#include "kerf/kernels/pixel_contrast/vectors.cuh"

namespace kerf::kernels {
namespace {

constexpr int kAnchors = 256;   // of a class
constexpr int kPairs = 1 + 50;  // of an anchor: its positive comes first
constexpr float kTemperature = 0.5f;
constexpr int kNoPixel = -1;

struct Anchor {
  int pixel;
  float inverse_length;
  float share;   ///< its weight in the loss
  float radial;  ///< the part of its unit vector's gradient that lies along it
};

struct Pair {
  int slot;  ///< of a negative in the banks
  float cosine;
  float slope;  ///< of the loss in the cosine
};

/// A PixelContrast as a kernel sees it.
struct Workspace {
  Rings rings;
  Anchor* anchors;
  float* units;
  float* positives;
  Pair* pairs;

  explicit Workspace(const PixelContrast& loss)
      : rings(loss.banks),
        anchors(reinterpret_cast<Anchor*>(loss.anchors.bytes())),
        units(loss.units.data<float>()),
        positives(loss.positives.data<float>()),
        pairs(reinterpret_cast<Pair*>(loss.pairs.bytes())) {}

  KERF_HOST_DEVICE float* unit(int64_t anchor) const { return units + anchor * rings.width; }
  KERF_HOST_DEVICE float* positive(int64_t c) const { return positives + c * rings.width; }
};

template <class T>
struct ConfidentVectors {
  const T* teacher;
  const uint8_t* roles;
  int classes;
  int width;

  KERF_HOST_DEVICE Pack operator()(int c, int64_t pixel, int pack) const {
    return (roles[pixel * classes + c] & kConfident) != 0 ? load(teacher + pixel * width + pack * kPack) : Pack{};
  }
};

struct NormalizePositives {
  Workspace in;

  template <class Row>
  KERF_HOST_DEVICE void operator()(const Row& row) const {
    copy_as_unit(row, in.positive(row.index), in.positive(row.index));
  }
};

template <class T>
struct DrawAnchors {
  Workspace in;
  const T* student;
  int64_t pixels;
  int classes;
  const int* candidates;
  const int* candidate_counts;
  const int* confident_counts;
  Draws draws;

  template <class Row>
  KERF_HOST_DEVICE void operator()(const Row& row) const {
    const auto c = static_cast<int>(row.index / kAnchors);
    int present = 0;
    for (int other = 0; other < classes; ++other) present += confident_counts[other] > 0 ? 1 : 0;

    Anchor anchor{.pixel = kNoPixel};
    if (present > 1 && candidate_counts[c] > 0 && in.rings.held(c) > 0) {
      anchor.pixel = candidates[c * pixels + draws.of(row.index * kPairs).below(candidate_counts[c])];
      anchor.inverse_length = copy_as_unit(row, student + int64_t{anchor.pixel} * in.rings.width, in.unit(row.index));
      anchor.share = 1 / static_cast<float>(kAnchors * present);
    }
    if (row.is_leader()) in.anchors[row.index] = anchor;
  }
};

struct MeasurePairs {
  Workspace in;
  Draws draws;

  template <class Row>
  KERF_HOST_DEVICE void operator()(const Row& row) const {
    const int64_t anchor = row.index / kPairs;
    if (in.anchors[anchor].pixel == kNoPixel) return;
    const auto c = static_cast<int>(anchor / kAnchors);
    Pair pair{};
    if (row.index % kPairs == 0) {
      pair.cosine = row.dot(in.unit(anchor), in.positive(c));
    } else {
      const int held = in.rings.held(c);
      pair.slot = in.rings.slot(c, in.rings.entered[c] - held + draws.of(row.index).below(held));
      pair.cosine = row.dot(in.unit(anchor), in.rings.vector(pair.slot));
    }
    if (row.is_leader()) in.pairs[row.index] = pair;
  }
};

// Cosines are small enough that the softmax needs no shift.
struct AnchorLoss {
  Workspace in;

  KERF_HOST_DEVICE Terms<1, 1> operator()(int64_t index, int /*column*/) const {
    Anchor& anchor = in.anchors[index];
    if (anchor.pixel == kNoPixel) return {};
    Pair* pairs = in.pairs + index * kPairs;
    float total = 0;
    for (int i = 0; i < kPairs; ++i) total += expf(pairs[i].cosine / kTemperature);
    for (int i = 0; i < kPairs; ++i) {
      const float probability = expf(pairs[i].cosine / kTemperature) / total;
      pairs[i].slope = anchor.share * (i == 0 ? probability - 1 : probability) / kTemperature;
      anchor.radial += pairs[i].slope * pairs[i].cosine;
    }
    return {{{anchor.share * (logf(total) - pairs[0].cosine / kTemperature)}}};
  }
};

struct WriteTotal {
  float* total;

  KERF_HOST_DEVICE void operator()(int /*channel*/, Totals<1> sum) const { *total = static_cast<float>(sum.of[0]); }
};

struct AnchorGradients {
  Workspace in;
  const float* dloss;
  float* gradients;

  KERF_HOST_DEVICE void operator()(int64_t index, int pack) const {
    const Anchor anchor = in.anchors[index];
    if (anchor.pixel == kNoPixel) return;
    const Pair* pairs = in.pairs + index * kPairs;
    const int channel = pack * kPack;
    Pack sum = pairs[0].slope * load(in.positive(index / kAnchors) + channel);
    for (int i = 1; i < kPairs; ++i) sum = sum + pairs[i].slope * load(in.rings.vector(pairs[i].slot) + channel);
    const Pack across = sum - anchor.radial * load(in.unit(index) + channel);
    store(gradients + index * in.rings.width + channel, *dloss * anchor.inverse_length * across);
  }
};

// A pixel may be drawn many times, though for one class only. Its first anchor gathers the others' gradients, in order.
template <class T>
struct DeliverGradients {
  Workspace in;
  float* gradients;
  SinkWriter<T> dstudent;

  template <class Row>
  KERF_HOST_DEVICE void operator()(const Row& row) const {
    const int64_t pixel = in.anchors[row.index].pixel;
    if (pixel == kNoPixel) return;
    const int width = in.rings.width;
    const auto gradient = [&](int64_t anchor, int pack) { return gradients + anchor * width + pack * kPack; };
    const int64_t first = row.index / kAnchors * kAnchors;
    for (int64_t other = first; other < first + kAnchors; ++other) {
      if (other == row.index || in.anchors[other].pixel != pixel) continue;
      if (other < row.index) return;
      row.each([&](int pack) {
        store(gradient(row.index, pack), load(gradient(row.index, pack)) + load(gradient(other, pack)));
      });
    }
    row.each([&](int pack) { dstudent.write(pixel * width + pack * kPack, load(gradient(row.index, pack))); });
  }
};

}  // namespace

PixelContrast pixel_contrast(const Tensor& student, const ContrastTargets& targets) {
  const Device device = student.device();
  const Grid packs = Grid::of_packs(student);
  const int width = student.nhwc().c;
  const auto classes = static_cast<int>(targets.roles.shape()[1]);
  const int64_t anchors = int64_t{classes} * kAnchors;
  PixelContrast loss{.value = Tensor::empty({1}, DType::f32, device),
                     .banks = targets.banks,
                     .anchors = Tensor::empty({anchors, sizeof(Anchor)}, DType::u8, device),
                     .units = Tensor::empty({anchors, width}, DType::f32, device),
                     .positives = Tensor::empty({classes, width}, DType::f32, device),
                     .pairs = Tensor::empty({anchors * kPairs, sizeof(Pair)}, DType::u8, device)};
  const Workspace in(loss);
  const ItemLists candidates = list_flagged(targets.roles, kAnchor);
  const ItemLists confident = list_flagged(targets.roles, kConfident);

  dispatch_float(student.dtype(), [&]<class T>() {
    const ConfidentVectors<T> vectors{targets.teacher.data<T>(), targets.roles.data<uint8_t>(), classes, width};
    sum_each_image<float>(packs.rows, vectors, {loss.positives});  // each class stands for an image
    for_each_row(device, {anchors, packs.columns},
                 DrawAnchors<T>{.in = in,
                                .student = student.data<T>(),
                                .pixels = packs.rows,
                                .classes = classes,
                                .candidates = candidates.items.data<int>(),
                                .candidate_counts = candidates.lengths.data<int>(),
                                .confident_counts = confident.lengths.data<int>(),
                                .draws = targets.draws});
  });
  for_each_row(device, {classes, packs.columns}, NormalizePositives{in});
  for_each_row(device, {anchors * kPairs, packs.columns}, MeasurePairs{in, targets.draws});
  sum_rows(device, {anchors}, AnchorLoss{in}, WriteTotal{loss.value.data<float>()});
  return loss;
}

void pixel_contrast_backward(const PixelContrast& loss, const Tensor& dloss, const GradSink& dstudent) {
  const Workspace in(loss);
  const Grid grid = Grid::of_packs(loss.units);
  const Tensor gradients = Tensor::empty_like(loss.units);
  for_each(dloss.device(), grid, AnchorGradients{in, dloss.data<float>(), gradients.data<float>()});
  if (!dstudent.accumulate) dstudent.tensor.fill_bytes(0);
  dispatch_float(dstudent.tensor.dtype(), [&]<class T>() {
    const GradSink adding{dstudent.tensor, /*accumulate=*/true};
    for_each_row(dloss.device(), grid, DeliverGradients<T>{in, gradients.data<float>(), adding});
  });
}

}  // namespace kerf::kernels
