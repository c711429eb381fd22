#pragma once

namespace kerf {

/// Whether a layer may take a fused path. If not it takes the twin that consists of plain operations.
bool may_fuse();

/// For the whole process, to time or test the twins. Fusions start out allowed, and a Trace forbids them regardless.
void allow_fusions(bool allowed);

}  // namespace kerf
