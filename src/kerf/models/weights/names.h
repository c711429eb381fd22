// Libraries give different names to the tensors of the same network.
#pragma once

#include "kerf/tensor/safetensors.h"

namespace kerf {

/// The tensors under the names that kerf's models use, still behind whatever prefix the file gave them, such as
/// "module.". Those of a network that only looks like one of kerf's are refused; the error gives the fault alone.
NamedTensors translate_names(NamedTensors tensors);

}  // namespace kerf
