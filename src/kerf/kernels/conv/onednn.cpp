// Convolutions on oneDNN 2 or 3, for CPUs with AMX.
#include "kerf/kernels/conv/implementations.h"

#ifdef KERF_ONEDNN
#include <map>
#include <unordered_map>

#include <dnnl.hpp>

#include "kerf/kernels/conv/cpu/widened.h"
#include "kerf/kernels/matrix/widest.h"

namespace kerf::kernels {
namespace {

using Layout = dnnl::memory::desc;
using Type = dnnl::memory::data_type;
using Tag = dnnl::memory::format_tag;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

Type type_of(DType dtype) { return dtype == DType::bf16 ? Type::bf16 : Type::f32; }

// oneDNN lists sizes as NCHW, whatever their order in memory.
Layout layout_of(Nhwc shape, DType dtype, Tag tag = Tag::nhwc) {
  return {{shape.n, shape.c, shape.h, shape.w}, type_of(dtype), tag};
}

template <class Pass, class... Arguments>
typename Pass::primitive_desc describe_forward(const dnnl::primitive_attr& attributes, const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR < 3
  return {typename Pass::desc(arguments...), attributes, engine()};
#else
  return {engine(), arguments..., attributes};
#endif
}

template <class Pass, class... Arguments>
typename Pass::primitive_desc describe_backward(const dnnl::convolution_forward::primitive_desc& forward,
                                                const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR < 3
  return {typename Pass::desc(arguments...), engine(), forward};
#else
  return {engine(), arguments..., forward};
#endif
}

dnnl::primitive_attr followed_by(Activation activation) {
  dnnl::post_ops steps;
  if (activation != Activation::none) {
    const bool is_relu = activation == Activation::relu;
    const auto function = is_relu ? dnnl::algorithm::eltwise_relu : dnnl::algorithm::eltwise_swish;
    const float alpha = is_relu ? 0 : 1;  // ReLU's slope below zero, or the factor inside swish's sigmoid
#if DNNL_VERSION_MAJOR < 3
    steps.append_eltwise(/*scale=*/1, function, alpha, 0);
#else
    steps.append_eltwise(function, alpha, 0);
#endif
  }
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(steps);
  return attributes;
}

struct Variant {
  ConvProblem problem;
  bool has_bias;
  Activation activation;
  bool accumulates;

  auto operator<=>(const Variant&) const = default;
};

// A primitive, and the layouts in which it wants its operands.
struct Plan {
  dnnl::primitive primitive;
  Layout x;
  Layout weights;
  Layout y;
};

Plan make_plan(const Variant& variant) {
  const ConvShape& shape = variant.problem.shape;
  const ConvPass pass = variant.problem.pass;
  const DType dtype = variant.problem.dtype;
  // oneDNN picks every layout. Its blocked ones can halve the weight gradient's time, which pays for the copies.
  const Layout x = layout_of(shape.input(), dtype, Tag::any);
  const Layout y = layout_of(shape.output(), dtype, Tag::any);
  const Layout weights = layout_of(shape.weights(), dtype, Tag::any);
  const Layout bias = variant.has_bias ? Layout({shape.filters}, Type::f32, Tag::x) : Layout();
  const dnnl::memory::dims strides{shape.y.stride, shape.x.stride};
  const dnnl::memory::dims gaps{shape.y.dilation - 1, shape.x.dilation - 1};
  const dnnl::memory::dims before{shape.y.pad, shape.x.pad};
  const dnnl::memory::dims after{shape.y.pad + shape.y.extra_pad, shape.x.pad + shape.x.extra_pad};
  constexpr auto kDirect = dnnl::algorithm::convolution_direct;

  const auto forward =
      describe_forward<dnnl::convolution_forward>(followed_by(variant.activation), dnnl::prop_kind::forward_training,
                                                  kDirect, x, weights, bias, y, strides, gaps, before, after);
  if (pass == ConvPass::forward) {
    return {dnnl::convolution_forward(forward), forward.src_desc(), forward.weights_desc(), forward.dst_desc()};
  }
  if (pass == ConvPass::input_gradient) {
    const Layout dx = layout_of(shape.input(), variant.accumulates ? DType::f32 : dtype, Tag::any);  // to round once
    const auto backward = describe_backward<dnnl::convolution_backward_data>(forward, kDirect, dx, weights, y, strides,
                                                                             gaps, before, after);
    return {dnnl::convolution_backward_data(backward), backward.diff_src_desc(), backward.weights_desc(),
            backward.diff_dst_desc()};
  }
  const auto backward = describe_backward<dnnl::convolution_backward_weights>(
      forward, kDirect, x, layout_of(shape.weights(), DType::f32, Tag::any), y, strides, gaps, before, after);
  return {dnnl::convolution_backward_weights(backward), backward.src_desc(), backward.diff_weights_desc(),
          backward.diff_dst_desc()};
}

const Plan& plan_for(const Variant& variant) {
  constexpr size_t kMostPlans = 1024;  // images of ever new sizes must not fill the memory
  thread_local std::map<Variant, Plan> plans;
  if (const auto found = plans.find(variant); found != plans.end()) return found->second;
  if (plans.size() == kMostPlans) plans.clear();
  return plans.emplace(variant, make_plan(variant)).first->second;
}

// One of our tensors as a primitive wants it: itself, or a copy in another layout or type.
class Operand {
 public:
  Operand(const Tensor& tensor, Nhwc shape, const Layout& wanted, bool accumulates = false)
      : ours_(layout_of(shape, tensor.dtype()), engine(), tensor.bytes()), theirs_(ours_), accumulates_(accumulates) {
    if (wanted == ours_.get_desc() && !accumulates) return;
    copy_ = Tensor::empty({static_cast<int64_t>(wanted.get_size())}, DType::u8);
    theirs_ = dnnl::memory(wanted, engine(), copy_.bytes());
  }

  dnnl::memory as_input(const dnnl::stream& stream) {
    if (copy_) dnnl::reorder(ours_, theirs_).execute(stream, ours_, theirs_);
    return theirs_;
  }

  dnnl::memory as_output() const { return theirs_; }

  void collect(const dnnl::stream& stream) {
    if (!copy_) return;
    dnnl::post_ops steps;
    if (accumulates_) steps.append_sum();
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(steps);
    dnnl::reorder(theirs_, ours_, attributes).execute(stream, theirs_, ours_);
  }

 private:
  dnnl::memory ours_;
  dnnl::memory theirs_;
  bool accumulates_;
  Tensor copy_;
};

void execute(const ConvProblem& problem, const ConvTensors& tensors) {
  const Tensor& bias = tensors.epilogue.bias;
  const Variant variant{problem, static_cast<bool>(bias), tensors.epilogue.activation, tensors.accumulate};
  const Plan& plan = plan_for(variant);
  dnnl::stream stream(engine());
  Operand x(tensors.x, problem.shape.input(), plan.x, tensors.accumulate);
  Operand weights(tensors.weights, problem.shape.weights(), plan.weights);
  Operand y(tensors.y, problem.shape.output(), plan.y);

  std::unordered_map<int, dnnl::memory> arguments;
  const auto run_into = [&](int role, Operand& result) {
    arguments[role] = result.as_output();
    plan.primitive.execute(stream, arguments);
    result.collect(stream);
    stream.wait();
  };
  if (problem.pass == ConvPass::forward) {
    arguments = {{DNNL_ARG_SRC, x.as_input(stream)}, {DNNL_ARG_WEIGHTS, weights.as_input(stream)}};
    if (bias) {
      arguments[DNNL_ARG_BIAS] = dnnl::memory({{problem.shape.filters}, Type::f32, Tag::x}, engine(), bias.bytes());
    }
    run_into(DNNL_ARG_DST, y);
  } else if (problem.pass == ConvPass::input_gradient) {
    arguments = {{DNNL_ARG_DIFF_DST, y.as_input(stream)}, {DNNL_ARG_WEIGHTS, weights.as_input(stream)}};
    run_into(DNNL_ARG_DIFF_SRC, x);
  } else {
    arguments = {{DNNL_ARG_SRC, x.as_input(stream)}, {DNNL_ARG_DIFF_DST, y.as_input(stream)}};
    run_into(DNNL_ARG_DIFF_WEIGHTS, weights);
  }
}

void run(const ConvProblem& problem, ConvTensors tensors) {
  // oneDNN adds only what lies in its own result already, and putting a residual there is as much a pass as adding it.
  ConvEpilogue afterwards;
  if (tensors.epilogue.residual) {
    afterwards = {.residual = tensors.epilogue.residual, .activation = tensors.epilogue.activation};
    tensors.epilogue = {.bias = tensors.epilogue.bias};
  }
  widen_if_needed(problem, tensors, execute);  // oneDNN's own conversions take several times as long as the convolution
  apply_epilogue(afterwards, tensors.y);
}

[[maybe_unused]] bool cpu_has_amx() {
  constexpr auto kNeeded = static_cast<unsigned>(dnnl::cpu_isa::avx512_core_amx);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & kNeeded) == kNeeded;
}

}  // namespace

bool prefers_onednn([[maybe_unused]] DType dtype) {
#ifdef __SANITIZE_ADDRESS__
  return true;  // instrumented, ours are too slow to train with; their own tests still run
#else
  return dtype == DType::bf16 && cpu_multiplies_bf16() && cpu_has_amx();
#endif
}

std::vector<ConvImplementation> onednn_convolutions() {
  return {{.name = "onednn",
           .supports = [](const ConvProblem& problem) { return problem.device == Device::cpu; },
           .run = run}};
}

}  // namespace kerf::kernels
#else
namespace kerf::kernels {

bool prefers_onednn(DType /*any*/) { return false; }
std::vector<ConvImplementation> onednn_convolutions() { return {}; }

}  // namespace kerf::kernels
#endif
