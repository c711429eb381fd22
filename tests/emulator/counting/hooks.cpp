// With -fsanitize=thread, g++ calls one of these before each load and store. They stand in for ThreadSanitizer's
// library, and hand the access to the counter. Without optimisation, the accesses are those that the source spells.
#include "emulator/traffic.h"

using kerf::emulator::Access;
using kerf::emulator::count_access;
using kerf::emulator::count_atomic;

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses, readability-identifier-naming): g++'s names
#define KERF_CALLER __builtin_return_address(0)

#define KERF_ACCESS_HOOKS(bytes)                                                                      \
  void __tsan_read##bytes(void* address) { count_access(KERF_CALLER, Access::read, address, bytes); } \
  void __tsan_write##bytes(void* address) { count_access(KERF_CALLER, Access::write, address, bytes); }

// These replace the operation, so they must do it. The host code beside a kernel has atomics too.
#define KERF_ATOMIC_HOOKS(bits)                                                                        \
  uint##bits##_t __tsan_atomic##bits##_load(uint##bits##_t* address, int) {                            \
    return __atomic_load_n(address, __ATOMIC_SEQ_CST);                                                 \
  }                                                                                                    \
  uint##bits##_t __tsan_atomic##bits##_fetch_add(uint##bits##_t* address, uint##bits##_t value, int) { \
    count_atomic(KERF_CALLER, address, sizeof(value));                                                 \
    return __atomic_fetch_add(address, value, __ATOMIC_SEQ_CST);                                       \
  }

extern "C" {

KERF_ACCESS_HOOKS(1)
KERF_ACCESS_HOOKS(2)
KERF_ACCESS_HOOKS(4)
KERF_ACCESS_HOOKS(8)
KERF_ACCESS_HOOKS(16)
void __tsan_read_range(void* address, size_t bytes) { count_access(KERF_CALLER, Access::read, address, bytes); }
void __tsan_write_range(void* address, size_t bytes) { count_access(KERF_CALLER, Access::write, address, bytes); }

KERF_ATOMIC_HOOKS(8)
KERF_ATOMIC_HOOKS(32)
KERF_ATOMIC_HOOKS(64)

void __tsan_init() {}
void __tsan_vptr_update(void*, void*) {}
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses, readability-identifier-naming)
