// MVTec AD: test/KIND/000.png with ground_truth/KIND/000_mask.png. The images in train/good and test/good are clean.
#include <algorithm>

#include "kerf/base/text.h"
#include "kerf/data/layouts/pairing.h"

namespace kerf {

Readings read_mvtec(const Tree& tree, const DataOptions& options) {
  std::vector<NamedFile> flawed;
  std::vector<NamedFile> masks;
  std::vector<Entry> clean;
  for (const fs::path& file : tree.images) {
    const fs::path kind = file.parent_path().filename();
    const fs::path part = file.parent_path().parent_path();
    const std::string role = lowercase(part.filename().native());
    const auto named = [&] { return named_file(tree.root, file, part.parent_path() / kind); };
    if (role == "ground_truth") masks.push_back(named());
    if (role != "train" && role != "test") continue;
    if (lowercase(kind.native()) == "good") {
      clean.push_back({.name = file, .image = tree.root / file});
    } else {
      flawed.push_back(named());
    }
  }
  if (clean.empty()) return {};
  std::optional<Reading> reading = pair_files(flawed, masks, options);
  if (!reading) return {};
  reading->description = "MVTec AD";

  std::ranges::move(clean, std::back_inserter(reading->entries));
  for (Entry& entry : reading->entries) entry.split = "train";
  reading->findings.note("train/ holds no defects, so the split is drawn anew from train/ and test/");
  return {std::move(*reading)};
}

}  // namespace kerf
