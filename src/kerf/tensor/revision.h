// Tells what is worked out from a model's parameters, such as folded weights, whether it may be out of date.
#pragma once

#include <cstdint>

namespace kerf {

/// One number for the whole process, never 0. It moves on whenever any model's weights or statistics may change.
uint64_t current_revision();
/// A needless call costs some time, and a missing one gives stale results. So every Graph that runs makes this call,
/// as does ParameterStore whenever it writes its arenas or hands them out.
void advance_revision();

}  // namespace kerf
