#pragma once

#include "kerf/data/dataset.h"
#include "kerf/data/unlabeled_images.h"

namespace kerf {

/// The images of a folder or glob, in the format of `data`. With a warning, it leaves out those that would leak into
/// training: copies of the validation and test images, and files that are masks by their content.
UnlabeledImages open_unlabelled_set(const fs::path& folder_or_glob, const Dataset& data, size_t cache_bytes);

}  // namespace kerf
