// cuBLAS as the baseline of linear layers and other convolutions with one tap, which are plain matrix products.
#include "kerf/kernels/conv/implementations.h"

#ifdef KERF_CUDNN
#include <cublas_v2.h>

#include "kerf/base/error.h"
#include "kerf/base/shared_library.h"
#include "kerf/kernels/conv/cudnn.h"
#include "kerf/tensor/gpu.h"

namespace kerf::kernels {
namespace {

// The header overloads this name for C++, so decltype cannot give it.
using GemmEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
                              const void*, cudaDataType, int, const void*, cudaDataType, int, const void*, void*,
                              cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);

/// cuBLAS reads a tensor as a matrix with a column for each pixel or filter.
struct Factor {
  Tensor tensor;
  bool is_transposed = false;

  int stored_rows() const { return static_cast<int>(tensor.shape()[-1]); }
  int stored_columns() const { return static_cast<int>(tensor.numel() / stored_rows()); }
  int rows() const { return is_transposed ? stored_columns() : stored_rows(); }
  int columns() const { return is_transposed ? stored_rows() : stored_columns(); }
  cublasOperation_t operation() const { return is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }
  cudaDataType type() const { return tensor.dtype() == DType::f32 ? CUDA_R_32F : CUDA_R_16BF; }
};

class Cublas {
 public:
  Cublas() {
    constexpr size_t kWorkspaceBytes = 32 << 20;  // without one of its own, it would allocate inside a graph
    check(library_.function<decltype(cublasCreate_v2)>("cublasCreate_v2")(&handle_));
    check(library_.function<decltype(cublasSetStream_v2)>("cublasSetStream_v2")(
        handle_, static_cast<cudaStream_t>(gpu::native_stream())));
    check(library_.function<decltype(cublasSetWorkspace_v2)>("cublasSetWorkspace_v2")(
        handle_, gpu::allocate(kWorkspaceBytes), kWorkspaceBytes));
  }

  /// result = a b + kept * result
  void multiply(const Factor& a, const Factor& b, const Factor& result, float kept = 0) const {
    const float one = 1;
    check(gemm_(handle_, a.operation(), b.operation(), a.rows(), b.columns(), a.columns(), &one, a.tensor.bytes(),
                a.type(), a.stored_rows(), b.tensor.bytes(), b.type(), b.stored_rows(), &kept, result.tensor.bytes(),
                result.type(), result.stored_rows(), CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  }

 private:
  void check(cublasStatus_t status) const {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    fail("cuBLAS failed: {}", library_.function<decltype(cublasGetStatusString)>("cublasGetStatusString")(status));
  }

  SharedLibrary library_{fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR), "cuBLAS",
                         "Install it, or use --kernels own"};
  GemmEx* gemm_ = library_.function<GemmEx>("cublasGemmEx");
  cublasHandle_t handle_ = nullptr;
};

bool is_plain_product(const ConvProblem& problem) {
  const auto is_plain = [](ConvAxis axis) { return axis.taps == 1 && axis.stride == 1 && axis.outputs() == axis.size; };
  return uses_cudnn() && problem.device == Device::cuda && is_plain(problem.shape.y) && is_plain(problem.shape.x);
}

void run_product(const ConvProblem& problem, const ConvTensors& tensors) {
  static const Cublas cublas;
  if (problem.pass == ConvPass::forward) {
    cublas.multiply({tensors.weights, /*is_transposed=*/true}, {tensors.x}, {tensors.y});
    apply_epilogue(tensors.epilogue, tensors.y);
  } else if (problem.pass == ConvPass::input_gradient) {
    cublas.multiply({tensors.weights}, {tensors.y}, {tensors.x}, tensors.accumulate ? 1 : 0);
  } else {
    cublas.multiply({tensors.x}, {tensors.y, /*is_transposed=*/true}, {tensors.weights});
  }
}

}  // namespace

std::vector<ConvImplementation> cublas_convolutions() {
  return {{.name = "cublas", .supports = is_plain_product, .run = run_product}};
}

}  // namespace kerf::kernels
#else
namespace kerf::kernels {

std::vector<ConvImplementation> cublas_convolutions() { return {}; }

}  // namespace kerf::kernels
#endif
