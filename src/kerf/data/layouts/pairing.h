// Pairing images with mask files by their names: never by prefix, and never by sort order.
#pragma once

#include <span>

#include "kerf/data/layouts/reading.h"

namespace kerf {

struct NamedFile {
  fs::path path;
  std::string name;    ///< within the data set
  std::string folder;  ///< as it must agree between an image and its mask
  std::string stem;
};

/// The file `name` under `root`, which pairs within `folder`.
NamedFile named_file(const fs::path& root, const fs::path& name, std::string folder);

/// Pairs by folder, whole stem and a suffix that the masks share. Where an image has a file for each label, as
/// STEM_LABEL, STEM/LABEL or LABEL/STEM, these become layers. Nothing if no mask has an image.
std::optional<Reading> pair_files(std::span<const NamedFile> images, std::span<const NamedFile> masks,
                                  const DataOptions& options);

/// Of masks that no image was found for.
void warn_of_orphans(std::span<const std::string> masks, Findings& findings);

/// The bright pixels of a black-and-white file.
Region layer_file(std::string label, const fs::path& file, const DataOptions& options);

}  // namespace kerf
