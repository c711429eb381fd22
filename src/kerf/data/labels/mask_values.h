// Deciding, once for a whole set, what its masks' values mean. Where two readings differ, it stops and names both.
#pragma once

#include <span>

#include "kerf/data/findings.h"
#include "kerf/data/labels/mask_file.h"
#include "kerf/data/options.h"

namespace kerf {

/// Sets `mask_values`, and `palette` too where the colours speak for themselves. It needs only the masks' levels and
/// edge counts. Throws an Error if they are ambiguous.
void decide_mask_values(std::span<const MaskFile> masks, DataOptions& options, Findings& findings);

/// Whether a file may be someone's labels: a few values fill it, unlike a photograph or a depth map, and it is not one
/// of kerf's predictions.
bool looks_like_labels(const fs::path& file);

/// Whether a level is class 1 in a black-and-white mask. A file of 0 and 1 counts as one.
bool is_bright(const MaskFile& mask, const Level& level);

/// A black-and-white mask as u8 [H, W, 1] of 0 and 1. Any other mask is an Error.
Tensor bright_pixels(const MaskFile& mask);

}  // namespace kerf
