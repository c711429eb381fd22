// Pascal VOC: JPEGImages/ beside SegmentationClass/. Its ImageSets/Segmentation/ are lists of names like any others.
#include "kerf/base/text.h"
#include "kerf/data/layouts/pairing.h"

namespace kerf {

Readings read_voc(const Tree& tree, const DataOptions& options) {
  std::vector<NamedFile> images;
  std::vector<NamedFile> masks;
  for (const fs::path& file : tree.images) {
    const std::string folder = lowercase(file.parent_path().filename().native());
    const auto named = [&] { return named_file(tree.root, file, file.parent_path().parent_path()); };
    if (folder == "jpegimages") images.push_back(named());
    if (folder == "segmentationclass" || folder == "segmentationclasspng") masks.push_back(named());
  }
  std::optional<Reading> reading = pair_files(images, masks, options);
  if (!reading) return {};
  reading->description = "Pascal VOC";

  if (options.missing_masks == MissingMasks::clean) return {std::move(*reading)};

  // Most of VOC's images are there for detection alone.
  const int64_t unlabelled = std::erase_if(reading->entries, [](const Entry& e) { return !e.missing_mask.empty(); });
  if (unlabelled > 0) reading->findings.warn("left out {} without a mask", count_of(unlabelled, "image"));
  return {std::move(*reading)};
}

}  // namespace kerf
