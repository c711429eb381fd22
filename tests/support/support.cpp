#include "support/support.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "kerf/base/error.h"
#include "kerf/base/random.h"
#include "kerf/tensor/gpu.h"

namespace kerf {
namespace {

template <class Visit>
auto dispatch_any(DType dtype, Visit visit) {
  return dispatch<uint8_t, uint16_t, int32_t, int64_t, bf16, float, double>(dtype, visit);
}

template <class Draw>
Tensor drawn(const Shape& shape, Target target, Draw draw) {
  Doubles values(shape.numel());
  std::ranges::generate(values, draw);
  return from_doubles(values, shape, target);
}

void skip_without_gpu() {
  if (const std::optional<std::string> obstacle = gpu::why_unusable()) GTEST_SKIP() << "needs a GPU: " << *obstacle;
}

}  // namespace

void TargetTest::SetUp() {
  if (device() == Device::cuda) skip_without_gpu();
}

void GpuTest::SetUp() { skip_without_gpu(); }

std::string target_name(const testing::TestParamInfo<Target>& info) {
  return fmt::format("{}_{}", info.param.device == Device::cpu ? "cpu" : "cuda", name_of(info.param.dtype));
}

Doubles to_doubles(const Tensor& tensor) {
  return dispatch_any(tensor.dtype(), [&]<class T>() {
    const std::vector<T> values = tensor.to_vector<T>();
    return Doubles(values.begin(), values.end());
  });
}

Tensor from_doubles(const Doubles& values, const Shape& shape, Target target) {
  return dispatch_any(target.dtype, [&]<class T>() {
    std::vector<T> converted(values.size());
    std::ranges::transform(values, converted.begin(), [](double value) { return static_cast<T>(value); });
    return Tensor::from(converted, shape, target.device);
  });
}

Tensor random_tensor(const Shape& shape, Target target, uint64_t seed, double mean, double deviation) {
  Random random(seed);
  return drawn(shape, target, [&] { return mean + deviation * random.normal(); });
}

Tensor random_integers(const Shape& shape, Target target, uint64_t seed, int low, int high) {
  Random random(seed);
  return drawn(shape, target, [&] { return low + random.below(high - low + 1); });
}

Tensor poisoned(const Shape& shape, Target target) {
  Tensor tensor = Tensor::empty(shape, target.dtype, target.device);
  tensor.fill_bytes(0xff);
  return tensor;
}

double relative_error(const Doubles& actual, const Doubles& expected) {
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(actual.at(i) - expected[i], 2);
    norm += std::pow(expected[i], 2);
  }
  return error == 0 ? 0 : std::sqrt(error / norm);
}

testing::AssertionResult is_close(const Doubles& actual, const Doubles& expected, double tolerance) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " elements, expected " << expected.size();
  }
  double largest = 0;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= 2 * tolerance * largest) continue;
    return testing::AssertionFailure() << "element " << i << " is " << actual[i] << ", expected " << expected[i];
  }
  const double error = relative_error(actual, expected);
  if (error <= tolerance) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the relative error is " << error << ", over " << tolerance;
}

testing::AssertionResult is_close(const Tensor& actual, const Doubles& expected, double tolerance) {
  return is_close(to_doubles(actual), expected, tolerance);
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "kerf-test-XXXXXX";
  require(mkdtemp(name.data()) != nullptr, "cannot make {}", name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

// Beside the program, so that the tests can be taken to another machine.
fs::path fixture(const fs::path& name) { return fs::read_symlink("/proc/self/exe").parent_path() / "fixtures" / name; }

std::optional<fs::path> find_real_data(const fs::path& name) {
  const char* folder = std::getenv("KERF_DATA");
  if (folder == nullptr || !fs::exists(folder / name)) return std::nullopt;
  return folder / name;
}

}  // namespace kerf
