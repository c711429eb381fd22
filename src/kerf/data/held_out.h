#pragma once

#include <set>

#include "kerf/data/unlabeled_images.h"

namespace kerf {

/// Leaves out, with a warning, the images that will be scored on: those in a val or test folder within the searched
/// one, and those with one of the `digests`. If that is all of them, they were chosen on purpose, and stay.
UnlabeledImages without_held_out(const UnlabeledImages& images, const std::set<uint64_t>& digests = {});

/// The same for training on `data`, whose held-out images are at hand: their resized or re-encoded copies go too, if
/// they kept their names. If no image is left, that is an Error.
UnlabeledImages without_held_out(const UnlabeledImages& images, const Dataset& data);

}  // namespace kerf
