#pragma once

#include <cstddef>
#include <string>

namespace kerf {

enum class Device { cpu, cuda };

/// Resolves "auto", "cpu", "cuda" or "cuda:N". Before "auto" passes over a card that cannot be used, it says why.
Device choose_device(const std::string& request);

/// Such as "NVIDIA H100 80GB HBM3" or "CPU (8 threads)".
std::string describe(Device device);

/// The card's memory, or this machine's.
size_t memory_bytes(Device device);

/// Waits for all work queued on the device.
void synchronize(Device device);

}  // namespace kerf
