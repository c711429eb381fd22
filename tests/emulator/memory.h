// The emulated card's memory. It starts as NaN, and lies between guard zones that read as NaN and must not be written.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kerf::emulator {

/// Whether all of the bytes lie in one block from gpu::allocate().
bool is_global(const void* memory, size_t bytes);
/// Fails unless they do, and are aligned.
void check_global(const void* memory, size_t bytes, size_t alignment);
/// Fails if anything has written just outside a block since the last check.
void check_global_guards();

/// The running block's shared memory.
std::byte* shared_base();
/// An address in the shared window, as PTX instructions take it. It has the same alignment as the pointer.
uint32_t shared_address_of(const void* pointer);
/// The memory at such an address. Fails unless it is aligned and lies within the launch's shared bytes.
std::byte* shared_at(uint32_t address, size_t bytes, size_t alignment);

/// Fills memory with a NaN of every floating-point type.
void poison(void* memory, size_t bytes);

// For the scheduler, before and after each block.
void reset_shared(size_t bytes);
void check_shared_guards();

}  // namespace kerf::emulator
