// Weight files from the network, kept in the Hugging Face cache, in the layout and under the environment variables of
// huggingface_hub, so that each finds what the other has fetched. Only whole and checked files appear there.
#pragma once

#include <array>
#include <string>

#include "kerf/base/files.h"

namespace kerf {

/// What a repository calls its weights, the preferred name first.
inline constexpr std::array kHubWeightFiles = {"model.safetensors", "pytorch_model.bin"};

/// Whether `source` starts with hf:, http:// or https://.
bool is_remote(const std::string& source);

/// The cached file for `hf:OWNER/NAME[/FILE][@REVISION]` or `URL[#sha256=DIGITS]`, fetched if need be. Prints a
/// repository's licence. A failure names the cause and the ways on.
fs::path download_weights(const std::string& source);

}  // namespace kerf
