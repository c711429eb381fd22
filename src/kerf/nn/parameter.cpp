#include "kerf/nn/parameter.h"

#include "kerf/base/error.h"
#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/tensor/labels.h"
#include "kerf/tensor/revision.h"

namespace kerf::nn {
namespace {

int64_t padded(int64_t channels) { return round_up(channels, kChannelMultiple); }

Shape shape_as_stored(const Shape& shape, Layout layout) {
  if (layout == Layout::plain) return shape.with(-1, padded(shape[-1]));
  if (layout == Layout::depthwise) return {shape[2], shape[3], padded(shape[0])};
  const bool is_matrix = shape.rank() == 2;
  return {padded(shape[0]), is_matrix ? 1 : shape[2], is_matrix ? 1 : shape[3], padded(shape[1])};
}

}  // namespace

Init constant(float value) {
  return [value](Random& /*random*/) { return value; };
}

Init uniform(double bound) {
  return [bound = static_cast<float>(bound)](Random& random) { return random.uniform(-bound, bound); };
}

Init normal(double deviation) {
  return [deviation = static_cast<float>(deviation)](Random& random) { return deviation * random.normal(); };
}

Parameter::Parameter(std::string name, ParameterSpec spec)
    : name_(std::move(name)), spec_(std::move(spec)), stored_shape_(shape_as_stored(spec_.shape, spec_.layout)) {}

// Every layout takes [outer, channels, taps] in PyTorch's order to [outer, taps, padded channels].
template <class Visit>
void Parameter::for_each_element(Visit visit) const {
  const Shape& shape = spec_.shape;
  const int channel_axis = spec_.layout == Layout::plain ? shape.rank() - 1 : spec_.layout == Layout::filter ? 1 : 0;
  const int64_t channels = shape[channel_axis];
  const int64_t taps = Shape(std::span(shape.begin() + channel_axis + 1, shape.end())).numel();
  const int64_t count = shape.numel();
  for (int64_t first = 0, stored = 0; first < count; first += channels * taps) {
    for (int64_t tap = 0; tap < taps; ++tap, stored += padded(channels)) {
#pragma omp simd
      for (int64_t channel = 0; channel < channels; ++channel) visit(first + channel * taps + tap, stored + channel);
    }
  }
}

Tensor Parameter::unpack(const Tensor& stored) const {
  const Tensor host = stored.to(Device::cpu);
  Tensor values = Tensor::empty(spec_.shape, DType::f32);
  for_each_element([from = host.data<float>(), to = values.data<float>()](int64_t index, int64_t stored_index) {
    to[index] = from[stored_index];
  });
  return values;
}

void Parameter::require_fit(const Tensor& values) const {
  if (values.shape() != spec_.shape) {
    fail("{} should be {}, but is {}", name_, spec_.shape.text(), values.shape().text());
  }
  require(values.dtype() == DType::f32 || values.dtype() == DType::bf16, "{} should be f32 or bf16, but is {}", name_,
          name_of(values.dtype()));
}

void Parameter::pack(const Tensor& values, const Tensor& stored) const {
  require_fit(values);
  dispatch_float(values.dtype(), [&]<class T>() {
    for_each_element([from = values.span<T>().data(), to = stored.data<float>()](int64_t index, int64_t stored_index) {
      to[stored_index] = from[index];
    });
  });
}

void Parameter::assign(const Tensor& values) const {
  const Tensor stored = Tensor::zeros(stored_shape_, DType::f32);
  pack(values, stored);
  advance_revision();
  master_.copy_from(stored);
  if (var_.value().dtype() != DType::f32) kernels::scale_into({var_.value()}, master_);
}

Tensor Parameter::draw(Random random) const {
  Tensor values = Tensor::empty(spec_.shape, DType::f32);
  for (float& value : values.span<float>()) value = spec_.init(random);
  return values;
}

}  // namespace kerf::nn
