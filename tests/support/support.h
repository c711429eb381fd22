// What the tests of all layers share.
#pragma once

#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "kerf/base/files.h"
#include "kerf/tensor/tensor.h"

namespace kerf {

/// Where, and in which precision, a test computes.
struct Target {
  Device device;
  DType dtype;
};

/// For tests that run on the CPU and on the GPU, or on the emulator in its place. KERF_TEST_ON_ALL_TARGETS(Suite)
/// declares a suite of them, whose TEST_Ps run in f32 and in bf16.
class TargetTest : public testing::TestWithParam<Target> {
 protected:
  void SetUp() override;

  static Device device() { return GetParam().device; }
  static DType dtype() { return GetParam().dtype; }
  /// The relative error that one operation may have: a few roundings of its output type.
  static double tolerance() { return dtype() == DType::f32 ? 1e-5 : 5e-3; }
};

/// For tests of GPU code alone. The suite's name must contain "Gpu", by which the emulator's programs find it.
class GpuTest : public testing::Test {
 protected:
  void SetUp() override;
};

std::string target_name(const testing::TestParamInfo<Target>& info);

#define KERF_TEST_ON(Suite, ...) \
  using Suite = TargetTest;      \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(__VA_ARGS__), target_name)
#define KERF_TEST_ON_BOTH_DEVICES(Suite) \
  KERF_TEST_ON(Suite, Target{Device::cpu, DType::f32}, Target{Device::cuda, DType::f32})
#define KERF_TEST_ON_ALL_TARGETS(Suite)                                                  \
  KERF_TEST_ON(Suite, Target{Device::cpu, DType::f32}, Target{Device::cpu, DType::bf16}, \
               Target{Device::cuda, DType::f32}, Target{Device::cuda, DType::bf16})

using Doubles = std::vector<double>;

/// The elements of a tensor of any type, on any device.
Doubles to_doubles(const Tensor& tensor);
Tensor from_doubles(const Doubles& values, const Shape& shape, Target target);
/// Normally distributed values.
Tensor random_tensor(const Shape& shape, Target target, uint64_t seed, double mean = 0, double deviation = 1);
/// Whole numbers from `low` to `high`.
Tensor random_integers(const Shape& shape, Target target, uint64_t seed, int low, int high);
/// All NaN, so that an element that nobody writes shows.
Tensor poisoned(const Shape& shape, Target target);

/// |actual - expected| / |expected| in the Euclidean norm; NaN if there is one.
double relative_error(const Doubles& actual, const Doubles& expected);
/// Holds if the relative error is within `tolerance`, and no single element is far outside it. NaN never passes.
testing::AssertionResult is_close(const Doubles& actual, const Doubles& expected, double tolerance);
testing::AssertionResult is_close(const Tensor& actual, const Doubles& expected, double tolerance);

/// The message of the kerf::Error that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

/// An empty folder that is removed with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

/// A file in tests/fixtures.
fs::path fixture(const fs::path& name);

/// A public data set in the folder that KERF_DATA names, if it is there.
std::optional<fs::path> find_real_data(const fs::path& name);

/// Declares `variable` as the path of a public data set, or skips the test.
#define KERF_REAL_DATA(variable, name)                                      \
  if (!find_real_data(name)) GTEST_SKIP() << "needs $KERF_DATA/" << (name); \
  const fs::path variable = *find_real_data(name)

}  // namespace kerf
