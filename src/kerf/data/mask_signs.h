// Telling the masks among unlabelled images: by what a folder's listing says where that is enough, so that they need
// not be opened, and otherwise by their few colours.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kerf/data/dataset.h"
#include "kerf/data/listing.h"

namespace kerf {

/// Takes out files such as a_mask.png, labels/a.png, a.png beside a.jpg, or a_L.png beside a far larger a.png, and
/// gives their names. It opens none. A sign that all the files bear tells nothing, and is passed over.
std::vector<std::string> remove_masks(std::vector<FoundFile>& files);

/// The names that a file may be named after, the longest first: "a_1_L" gives "a_1" and "a".
std::vector<std::string> namesakes_of(std::string_view stem);

/// It stops counting once there are more than `most`.
int count_colors(const Tensor& picture, int most);

/// How many colours a mask of this set may have. It is 0 if training images have as few, as drawings do.
int most_mask_colors(const Dataset& data);

}  // namespace kerf
