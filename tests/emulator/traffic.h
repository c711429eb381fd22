// Counts what kernels ask of global memory.
//
// Memory comes in sectors of 32 bytes. When a warp loads or stores, the addresses of its lanes make one request, which
// moves every sector that any of them touches. A box of the copy engine is one request.
//
// Plain loads and stores are seen only in code that was compiled for counting: see counting/hooks.cpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace kerf::emulator {

constexpr int kSectorBytes = 32;

struct Traffic {
  int64_t kernels = 0;
  int64_t requests = 0;
  int64_t sectors_read = 0;
  int64_t sectors_written = 0;  ///< by stores and atomics
  int64_t used_bytes = 0;       ///< of all those sectors, what at least one lane of the request wanted
  /// The different sectors that each kernel reads, and those that it writes. This much would pass a cache that keeps
  /// everything while a kernel runs, and nothing for the next.
  int64_t footprint_sectors = 0;
  int64_t atomics = 0;  ///< of single threads, on shared memory too

  bool operator==(const Traffic&) const = default;
};

/// That of the kernels that `work` launches. It fails on a kernel that was not compiled for counting.
Traffic count_traffic(const std::function<void()>& work);

// ---- For the emulator itself. Outside count_traffic() they count nothing. ----

enum class Access { read, write };

/// Bytes that lie side by side.
struct Stretch {
  uintptr_t start;
  size_t bytes;

  Stretch(const void* address, size_t count) : start(reinterpret_cast<uintptr_t>(address)), bytes(count) {}
};

bool is_counting();
void run_counted(const std::function<void()>& kernel);

/// The running thread's load or store at `code`, in any memory.
void count_access(const void* code, Access access, const void* address, size_t bytes);
void count_atomic(const void* code, const void* address, size_t bytes);
/// Its cp.async, which has 0 bytes where it writes zeros.
void count_copy(const void* from, size_t bytes);
/// A whole request. It sorts the stretches.
void count_request(Access access, std::span<Stretch> stretches);

}  // namespace kerf::emulator
