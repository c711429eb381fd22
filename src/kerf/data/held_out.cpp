#include "kerf/data/held_out.h"

#include "kerf/base/log.h"
#include "kerf/data/layouts/names.h"

namespace kerf {

UnlabeledImages without_held_out(const UnlabeledImages& images, const std::set<uint64_t>& digests) {
  std::vector<int> kept;
  std::vector<std::string> held_out;
  for (int index = 0; index < images.size(); ++index) {
    const Sample& sample = images.samples()[index];
    const std::string split = split_of_folders(sample.name);
    if (split == "val" || split == "test" || digests.contains(sample.digest)) {
      held_out.push_back(sample.name);
    } else {
      kept.push_back(index);
    }
  }
  if (kept.empty()) {
    warn("all these are validation or test images, so scores on them will no longer be those of unseen images");
    return images;
  }
  if (!held_out.empty()) {
    warn("leaving out {}: {}", count_of(std::ssize(held_out), "validation or test image"), list_some(held_out, 3));
  }
  return images.only(kept);
}

}  // namespace kerf
