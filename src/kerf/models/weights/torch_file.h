// The files that torch.save writes: a pickle that describes each tensor as a view of a storage, and the storages'
// bytes. Since PyTorch 1.6 they are the members of a zip archive; before, they followed each other.
#pragma once

#include <string_view>

#include "kerf/tensor/safetensors.h"

namespace kerf {

bool is_torch_file(std::string_view bytes);

/// The tensors in a file's dictionaries, dense and on the CPU, and fp16 ones as f32. The keys of nested dictionaries
/// are joined by dots, as in "state_dict.conv1.weight". Nothing in the file is run. A refusal gives the fault alone.
NamedTensors parse_torch_file(std::string_view bytes);

}  // namespace kerf
