#include "kerf/base/parallel.h"

#include <atomic>
#include <exception>

namespace kerf {

void parallel_tasks(int64_t count, const std::function<void(int64_t)>& task) {
  std::exception_ptr failure;
  std::atomic<int64_t> failed_at = count;
#pragma omp parallel for schedule(dynamic)
  for (int64_t index = 0; index < count; ++index) {
    if (index > failed_at) continue;
    try {
      task(index);
    } catch (...) {
#pragma omp critical
      if (index < failed_at) {
        failed_at = index;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace kerf
