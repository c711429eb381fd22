#pragma once

#include <functional>

namespace kerf::emulator {

using Work = std::function<void()>;

/// Runs it now, or records it if a graph is being captured.
void enqueue(Work work);

}  // namespace kerf::emulator
