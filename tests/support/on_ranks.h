#pragma once

#include <functional>

#include "kerf/tensor/device.h"

namespace kerf {

/// Runs the current test again in `count` processes, in which `work` then runs as a rank with `device`. What a rank
/// expects in vain fails the test. Call it once in a test, before other work. With too few cards the test is skipped.
void on_ranks(int count, Device device, const std::function<void()>& work);

}  // namespace kerf
