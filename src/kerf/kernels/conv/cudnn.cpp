// cuDNN's convolutions, as a baseline and a second opinion. Each problem gets the algorithm that cuDNN times fastest.
#include "kerf/kernels/conv/cudnn.h"

#include "kerf/base/error.h"
#include "kerf/kernels/conv/implementations.h"

#ifdef KERF_CUDNN
#include <array>
#include <map>
#include <tuple>

#include <cudnn.h>

#include "kerf/base/shared_library.h"
#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/tensor/gpu.h"

namespace kerf::kernels {
namespace {

bool is_in_use = false;

const SharedLibrary& library() {
  static const SharedLibrary loaded(fmt::format("libcudnn.so.{}", CUDNN_MAJOR), "cuDNN",
                                    fmt::format("Install cuDNN {}, or use --kernels own", CUDNN_MAJOR));
  return loaded;
}

// One of the library's functions. A call throws if it fails.
template <class Signature>
struct Function {
  const char* name;
  Signature* entry = library().function<Signature>(name);

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    const cudnnStatus_t status = entry(arguments...);
    if (status == CUDNN_STATUS_SUCCESS) return;
    auto* const describe = library().function<decltype(cudnnGetErrorString)>("cudnnGetErrorString");
    fail("cuDNN failed in {}: {}", name, describe(status));
  }
};

#define KERF_FUNCTION(name) (Function<decltype(name)>{#name})

cudnnHandle_t handle() {
  static cudnnContext* const created = [] {
    cudnnHandle_t fresh = nullptr;
    KERF_FUNCTION(cudnnCreate)(&fresh);
    KERF_FUNCTION(cudnnSetStream)(fresh, static_cast<cudaStream_t>(gpu::native_stream()));
    return fresh;
  }();
  return created;
}

// A problem in cuDNN's terms. Like the plans that hold them, descriptors last as long as the process.
struct Descriptors {
  cudnnTensorDescriptor_t x = nullptr;
  cudnnTensorDescriptor_t y = nullptr;
  cudnnFilterDescriptor_t weights = nullptr;
  cudnnConvolutionDescriptor_t convolution = nullptr;
  bool is_f32;

  explicit Descriptors(const ConvProblem& problem) : is_f32(problem.dtype == DType::f32) {
    const ConvShape& shape = problem.shape;
    require(shape.y.extra_pad == 0 && shape.x.extra_pad == 0,
            "this model pads more after an image than before it, which needs --kernels own");
    const cudnnDataType_t type = is_f32 ? CUDNN_DATA_FLOAT : CUDNN_DATA_BFLOAT16;
    const auto describe = [&](cudnnTensorDescriptor_t& tensor, Nhwc size) {
      KERF_FUNCTION(cudnnCreateTensorDescriptor)(&tensor);
      KERF_FUNCTION(cudnnSetTensor4dDescriptor)(tensor, CUDNN_TENSOR_NHWC, type, size.n, size.c, size.h, size.w);
    };
    describe(x, shape.input());
    describe(y, shape.output());
    KERF_FUNCTION(cudnnCreateFilterDescriptor)(&weights);
    const auto set_filter = KERF_FUNCTION(cudnnSetFilter4dDescriptor);
    set_filter(weights, type, CUDNN_TENSOR_NHWC, shape.filters, shape.channels, shape.y.taps, shape.x.taps);
    KERF_FUNCTION(cudnnCreateConvolutionDescriptor)(&convolution);
    const auto set_convolution = KERF_FUNCTION(cudnnSetConvolution2dDescriptor);
    set_convolution(convolution, shape.y.pad, shape.x.pad, shape.y.stride, shape.x.stride, shape.y.dilation,
                    shape.x.dilation, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
    set_math(CUDNN_TENSOR_OP_MATH);
  }

  // f32 stays f32: any other setting would let cuDNN round it to TF32.
  void set_math(cudnnMathType_t math) const {
    KERF_FUNCTION(cudnnSetConvolutionMathType)(convolution, is_f32 ? CUDNN_FMA_MATH : math);
  }
};

// Computes `result` from the pass's two operands, in cuDNN's order, and adds `kept` times what was there.
using Plan = std::function<void(const Tensor& first, const Tensor& second, const Tensor& result, float kept)>;

// The three passes have functions of the same form, which take (first, second, result) descriptors.
template <class Timing, class Find, class Measure, class Run, class First, class Second, class Result>
Plan plan_pass(const Descriptors& problem, std::tuple<Find, Measure, Run> functions,
               std::tuple<First, Second, Result> operands) {
  const auto [first, second, result] = operands;
  std::array<Timing, 16> timings{};
  int count = 0;
  std::get<Find>(functions)(handle(), first, second, problem.convolution, result, static_cast<int>(timings.size()),
                            &count, timings.data());
  const Timing fastest = timings[0];
  require(count > 0 && fastest.status == CUDNN_STATUS_SUCCESS, "cuDNN cannot run this convolution; use --kernels own");
  problem.set_math(fastest.mathType);
  size_t bytes = 0;
  std::get<Measure>(functions)(handle(), first, second, problem.convolution, result, fastest.algo, &bytes);

  return [=, run = std::get<Run>(functions)](const Tensor& a, const Tensor& b, const Tensor& c, float kept) {
    const float one = 1;
    const Tensor workspace = Tensor::empty({static_cast<int64_t>(bytes)}, DType::u8, Device::cuda);
    run(handle(), &one, std::get<0>(operands), a.bytes(), std::get<1>(operands), b.bytes(), problem.convolution,
        fastest.algo, workspace.bytes(), bytes, &kept, std::get<2>(operands), c.bytes());
  };
}

Plan make_plan(const ConvProblem& problem) {
  const Descriptors described(problem);
  if (problem.pass == ConvPass::forward) {
    const std::tuple functions(KERF_FUNCTION(cudnnFindConvolutionForwardAlgorithm),
                               KERF_FUNCTION(cudnnGetConvolutionForwardWorkspaceSize),
                               KERF_FUNCTION(cudnnConvolutionForward));
    return plan_pass<cudnnConvolutionFwdAlgoPerf_t>(described, functions,
                                                    std::tuple(described.x, described.weights, described.y));
  }
  if (problem.pass == ConvPass::input_gradient) {
    const std::tuple functions(KERF_FUNCTION(cudnnFindConvolutionBackwardDataAlgorithm),
                               KERF_FUNCTION(cudnnGetConvolutionBackwardDataWorkspaceSize),
                               KERF_FUNCTION(cudnnConvolutionBackwardData));
    return plan_pass<cudnnConvolutionBwdDataAlgoPerf_t>(described, functions,
                                                        std::tuple(described.weights, described.y, described.x));
  }
  const std::tuple functions(KERF_FUNCTION(cudnnFindConvolutionBackwardFilterAlgorithm),
                             KERF_FUNCTION(cudnnGetConvolutionBackwardFilterWorkspaceSize),
                             KERF_FUNCTION(cudnnConvolutionBackwardFilter));
  return plan_pass<cudnnConvolutionBwdFilterAlgoPerf_t>(described, functions,
                                                        std::tuple(described.x, described.y, described.weights));
}

const Plan& plan_for(const ConvProblem& problem) {
  static std::map<ConvProblem, Plan> plans;
  const auto found = plans.find(problem);
  return found != plans.end() ? found->second : plans.emplace(problem, make_plan(problem)).first->second;
}

void run(const ConvProblem& problem, const ConvTensors& tensors) {
  const Plan& plan = plan_for(problem);
  if (problem.pass == ConvPass::forward) {
    plan(tensors.x, tensors.weights, tensors.y, 0);
    apply_epilogue(tensors.epilogue, tensors.y);
  } else if (problem.pass == ConvPass::input_gradient) {
    plan(tensors.weights, tensors.y, tensors.x, tensors.accumulate ? 1 : 0);
  } else if (problem.dtype == DType::f32) {
    plan(tensors.x, tensors.y, tensors.weights, 0);
  } else {
    // cuDNN gives the gradient in its operands' type.
    const Tensor rounded = Tensor::empty(tensors.weights.shape(), DType::bf16, Device::cuda);
    plan(tensors.x, tensors.y, rounded, 0);
    scale_into({tensors.weights}, rounded);
  }
}

}  // namespace

void use_cudnn(bool on) {
  if (on) handle();
  is_in_use = on;
}

bool uses_cudnn() { return is_in_use; }

std::vector<ConvImplementation> cudnn_convolutions() {
  const auto supports = [](const ConvProblem& problem) { return is_in_use && problem.device == Device::cuda; };
  return {{.name = "cudnn", .supports = supports, .run = run}};
}

}  // namespace kerf::kernels
#else
namespace kerf::kernels {

void use_cudnn(bool on) {
  require(!on, "this kerf was built without cuDNN; install it and run `make clean all`, or use --kernels own");
}

bool uses_cudnn() { return false; }

std::vector<ConvImplementation> cudnn_convolutions() { return {}; }

}  // namespace kerf::kernels
#endif
