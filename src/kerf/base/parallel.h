#pragma once

#include <cstdint>
#include <functional>

namespace kerf {

/// Runs task(0) to task(count - 1) on all cores, for coarse work such as decoding files. If tasks throw, the exception
/// of the one with the lowest index is rethrown, so the message does not depend on timing.
void parallel_tasks(int64_t count, const std::function<void(int64_t)>& task);

}  // namespace kerf
