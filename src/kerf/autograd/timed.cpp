#include "kerf/autograd/timed.h"

#include "kerf/autograd/pending_norm.h"
#include "kerf/kernels/timeline/timeline.h"

namespace kerf {
namespace {

double bytes_in(const Tensor& tensor) { return tensor ? static_cast<double>(tensor.byte_count()) : 0; }

}  // namespace

Tape::Backward timed(std::string_view operation, const Tensor& result, std::span<const Var> inputs,
                     Tape::Backward backward) {
  Timeline* timeline = Timeline::active();
  if (timeline == nullptr) return backward;

  Span span{.operation = operation, .result = result.shape(), .bytes = bytes_in(result)};
  for (const Var& input : inputs) {
    const Tensor& read = input.pending() ? input.pending()->saved().x : input.value();  // value() would store it
    span.inputs.push_back(read.bytes());
    span.bytes += bytes_in(read);
  }
  const int forward = timeline->end_span(std::move(span));
  return [=, backward = std::move(backward)](const Tensor& dy, std::span<const GradSink> sinks) {
    backward(dy, sinks);
    double bytes = bytes_in(dy);
    for (const GradSink& sink : sinks) bytes += bytes_in(sink.tensor);
    timeline->end_span({.operation = operation, .bytes = bytes, .forward = forward});
  };
}

}  // namespace kerf
