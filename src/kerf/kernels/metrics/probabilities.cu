// Work    A thread makes one choice: a pixel's, or with several labels, one class's at a pixel.
// Bound   Memory, for few classes; the exponentials, for many.
#include <cfloat>

#include "kerf/kernels/launch/for_each.cuh"
#include "kerf/kernels/metrics/choice.cuh"

namespace kerf::kernels {
namespace {

KERF_HOST_DEVICE PixelIndex mirror(PixelIndex pixel, Size size, Flip flip) {
  if (flip == Flip::horizontal) pixel.x = size.width - 1 - pixel.x;
  if (flip == Flip::vertical) pixel.y = size.height - 1 - pixel.y;
  return pixel;
}

/// Calls use(class, probability) for the classes that a choice is about.
template <class T, class Use>
KERF_HOST_DEVICE void each_probability(const PixelChoice<T>& choice, Softmax softmax, int plane, Use use) {
  if (choice.labelling.multilabel) {
    use(plane, softmax.probability(choice.logit(1)));
    return;
  }
  const int classes = choice.labelling.classes;
  if (choice.is_read_in_vectors()) {
    KERF_IN_VECTORS()
    for (int c = 0; c < classes; ++c) use(c, softmax.probability(choice.corners[0][c]));
  } else {
    choice.each_logit(0, [&](int c, float logit) { use(c, softmax.probability(logit)); });
  }
}

template <class T>
struct ReadLogits {
  ResizedLogits<T> logits;
  PixelGrid grid;
  uint8_t* labels;
  float* confidence;
  float* entropy;
  uint8_t* candidates;
  float* margins;
  float* probabilities;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int plane) const {
    const PixelChoice<T> choice = logits.at(grid[pixel], plane);
    const int64_t at = pixel * choice.labelling.planes() + plane;
    if (candidates != nullptr) {
      candidates[at] = choice.argmax(1);
      margins[at] = choice.logit(candidates[at]) - choice.logit(0);
    }
    if (confidence == nullptr && entropy == nullptr && probabilities == nullptr) {
      labels[at] = choice.argmax();
      return;
    }
    const Softmax softmax(choice);
    labels[at] = softmax.best;
    if (confidence != nullptr) confidence[at] = softmax.confidence();
    if (entropy != nullptr) entropy[at] = softmax.entropy();
    if (probabilities == nullptr) return;
    float* const own = probabilities + pixel * choice.labelling.classes;
    each_probability(choice, softmax, plane, [&](int index, float probability) { own[index] = probability; });
  }
};

template <class T>
struct AddProbabilities {
  ResizedLogits<T> logits;
  PixelGrid grid;
  Nhwc shape;
  float* sum;
  float weight;
  Flip flip;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int plane) const {
    const PixelChoice<T> choice = logits.at(mirror(grid[pixel], shape.size(), flip), plane);
    float* const own = sum + pixel * shape.c;
    each_probability(choice, Softmax(choice), plane,
                     [own, factor = weight](int index, float share) { own[index] += factor * share; });
  }
};

struct ToLogits {
  float* values;
  int channels;
  bool multilabel;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int channel) const {
    float& value = values[pixel * channels + channel];
    // The floors keep a probability that was rounded to 0 or 1 from giving an infinite logit.
    const float against = multilabel ? fmaxf(1 - value, FLT_EPSILON / 2) : 1;
    const float odds = value / against;
    value = logf(odds > FLT_MIN ? odds : FLT_MIN);
  }
};

struct FlipPixels {
  const std::byte* from;
  std::byte* to;
  PixelGrid grid;
  Nhwc bytes;  ///< the shape, with a pixel's bytes for its channels
  Flip flip;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int byte) const {
    const PixelIndex source = mirror(grid[pixel], bytes.size(), flip);
    to[pixel * bytes.c + byte] = from[bytes.offset(source.image, source.y, source.x) + byte];
  }
};

}  // namespace

void read_logits(const Readout& readout, const Tensor& logits, Labelling labelling) {
  const Nhwc shape = readout.labels.nhwc();
  require(shape.c == labelling.planes(), "expected labels in {} planes, got {}", labelling.planes(), shape.c);
  require(!readout.candidates || (readout.margins && labelling.values() > 1),
          "candidates need margins and two classes");
  dispatch_float(logits.dtype(), [&]<class T>() {
    for_each(logits.device(), {shape.pixels(), shape.c},
             ReadLogits<T>{.logits = {logits, shape, labelling},
                           .grid = PixelGrid(shape.size()),
                           .labels = readout.labels.data<uint8_t>(),
                           .confidence = readout.confidence.data<float>(),
                           .entropy = readout.entropy.data<float>(),
                           .candidates = readout.candidates.data<uint8_t>(),
                           .margins = readout.margins.data<float>(),
                           .probabilities = readout.probabilities.data<float>()});
  });
}

void add_probabilities(const Tensor& sum, const Tensor& logits, Labelling labelling, float weight, Flip flip) {
  const Nhwc shape = sum.nhwc();
  require(shape.c >= labelling.classes, "expected room for {} classes, got {}", labelling.classes, shape.c);
  dispatch_float(logits.dtype(), [&]<class T>() {
    for_each(logits.device(), {shape.pixels(), labelling.planes()},
             AddProbabilities<T>{.logits = {logits, shape, labelling},
                                 .grid = PixelGrid(shape.size()),
                                 .shape = shape,
                                 .sum = sum.data<float>(),
                                 .weight = weight,
                                 .flip = flip});
  });
}

void probabilities_to_logits(const Tensor& probabilities, Labelling labelling) {
  const Nhwc shape = probabilities.nhwc();
  for_each(probabilities.device(), {shape.pixels(), labelling.classes},
           ToLogits{.values = probabilities.data<float>(), .channels = shape.c, .multilabel = labelling.multilabel});
}

Tensor flipped(const Tensor& images, Flip flip) {
  if (flip == Flip::none) return images;
  Nhwc bytes = images.nhwc();
  bytes.c *= static_cast<int>(size_of(images.dtype()));
  Tensor result = Tensor::empty_like(images);
  for_each(images.device(), {bytes.pixels(), bytes.c},
           FlipPixels{images.bytes(), result.bytes(), PixelGrid(bytes.size()), bytes, flip});
  return result;
}

}  // namespace kerf::kernels
