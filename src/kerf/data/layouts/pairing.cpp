#include "kerf/data/layouts/pairing.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "kerf/base/text.h"
#include "kerf/data/labels/mask_file.h"
#include "kerf/data/labels/mask_values.h"
#include "kerf/data/layouts/names.h"
#include "kerf/data/split.h"

namespace kerf {
namespace {

using Strings = std::vector<std::string>;

struct Match {
  int mask;
  int image;
  std::string suffix;  ///< what the mask's name adds to the image's
};

/// The longest ending that all the names share, from a separator on.
std::string common_suffix(const Strings& names) {
  const std::string& first = names.front();
  for (size_t cut = first.find_first_of(kNameSeparators); cut != std::string::npos;
       cut = first.find_first_of(kNameSeparators, cut + 1)) {
    std::string suffix = first.substr(cut);
    if (std::ranges::all_of(names, [&](const std::string& name) { return name.ends_with(suffix); })) return suffix;
  }
  return "";
}

/// Matches each mask to an image whose key is its own, or its own up to a separator.
std::vector<Match> match_keys(const Strings& images, const Strings& masks) {
  std::unordered_map<std::string_view, int> image_of;
  for (int image = 0; image < std::ssize(images); ++image) image_of.emplace(images[image], image);

  std::vector<std::vector<Match>> candidates(masks.size());
  std::unordered_map<std::string, int> votes;
  for (int mask = 0; mask < std::ssize(masks); ++mask) {
    const std::string_view key = masks[mask];
    for (size_t cut = key.size(); cut != std::string::npos && cut > 0;
         cut = key.find_last_of(kNameSeparators, cut - 1)) {
      const auto image = image_of.find(key.substr(0, cut));
      if (image == image_of.end()) continue;
      candidates[mask].push_back({mask, image->second, std::string(key.substr(cut))});
      ++votes[candidates[mask].back().suffix];
    }
  }

  // 1_2_mask may belong to 1 or to 1_2: the more common suffix decides.
  std::vector<Match> matches;
  for (const std::vector<Match>& rivals : candidates) {
    if (!rivals.empty())
      matches.push_back(std::ranges::max(rivals, {}, [&](const Match& m) { return votes[m.suffix]; }));
  }
  return matches;
}

Strings keys_of(std::span<const NamedFile> files, const std::function<std::string(const NamedFile&)>& key) {
  Strings keys(files.size());
  std::ranges::transform(files, keys.begin(), key);
  return keys;
}

std::string whole_key(const NamedFile& file) { return fs::path(file.folder) / file.stem; }

std::string without_split_suffix(const std::string& stem) {
  const size_t cut = stem.find_last_of(kNameSeparators);
  const std::string_view word = std::string_view(stem).substr(cut + 1);
  return cut != std::string::npos && !word.empty() && split_word_in(word) == word ? stem.substr(0, cut) : stem;
}

/// As 7_sat.jpg with 7_mask.png, img_7.jpg with mask_7.png, or 7_test.jpg with 7_manual.png.
std::vector<Match> match_bare_names(std::span<const NamedFile> images, std::span<const NamedFile> masks) {
  const size_t shared = images.size() > 1 ? common_suffix(keys_of(images, &NamedFile::stem)).size() : 0;
  const auto bare_key = [](const NamedFile& file, size_t suffix) {
    const std::string bare = parse_name(file.stem.substr(0, file.stem.size() - suffix)).rest;
    return fmt::format("{}/{}", file.folder, without_split_suffix(bare));
  };
  return match_keys(keys_of(images, [&](const NamedFile& image) { return bare_key(image, shared); }),
                    keys_of(masks, [&](const NamedFile& mask) { return bare_key(mask, 0); }));
}

/// As a.jpg with crack/a.png and rust/a.png. The folder counts as a suffix.
std::vector<Match> match_label_folders(std::span<const NamedFile> images, std::span<const NamedFile> masks) {
  const auto key = [](const NamedFile& mask) -> std::string { return fs::path(mask.folder).parent_path() / mask.stem; };
  std::vector<Match> matches = match_keys(keys_of(images, whole_key), keys_of(masks, key));
  for (Match& match : matches) {
    const std::string folder = fs::path(masks[match.mask].folder).filename();
    if (split_meant_by(folder).empty()) match.suffix = "/" + folder + match.suffix;
  }
  return matches;
}

std::vector<Match> best_matches(std::span<const NamedFile> images, std::span<const NamedFile> masks) {
  std::vector<Match> best = match_keys(keys_of(images, whole_key), keys_of(masks, whole_key));
  for (const auto attempt : {match_bare_names, match_label_folders}) {
    if (best.size() == masks.size()) break;
    if (std::vector<Match> matches = attempt(images, masks); matches.size() > best.size()) best = std::move(matches);
  }
  return best;
}

/// What tells each match's suffix from the others. For plain masks that is nothing.
Strings labels_of(const std::vector<Match>& matches) {
  Strings labels(matches.size());
  std::ranges::transform(matches, labels.begin(), &Match::suffix);
  const size_t shared = common_suffix(labels).size();
  for (std::string& label : labels) {
    label = parse_name(label.substr(0, label.size() - shared)).rest;
    label.erase(0, label.find_first_not_of(kNameSeparators));
  }
  return labels;
}

class Pairing {
 public:
  Pairing(std::span<const NamedFile> images, std::span<const NamedFile> masks, std::vector<Match> matches)
      : images_(images), masks_(masks), matches_(std::move(matches)), labels_(labels_of(matches_)) {}

  Reading read(const DataOptions& options) {
    const bool has_layers = std::ranges::none_of(labels_, &std::string::empty);
    reading_.form = has_layers ? LabelForm::layers : LabelForm::masks;
    std::vector<std::vector<int>> matches_of(images_.size());
    for (int match = 0; match < std::ssize(matches_); ++match) matches_of[matches_[match].image].push_back(match);

    for (int image = 0; image < std::ssize(images_); ++image) {
      const NamedFile& file = images_[image];
      Entry entry{.name = file.name, .image = file.path, .split = split_of_folders(file.name)};
      if (has_layers) {
        for (const int match : matches_of[image]) {
          entry.regions.push_back(layer_file(labels_[match], mask_of(match).path, options));
        }
      } else {
        choose_mask(entry, matches_of[image]);
      }
      if (entry.mask.empty() && entry.regions.empty()) entry.missing_mask = file.stem + matches_.front().suffix + ".*";
      reading_.entries.push_back(std::move(entry));
    }
    if (has_layers) doubt_lone_layers(options);
    report_twins();
    report_orphans();
    return std::move(reading_);
  }

 private:
  const NamedFile& mask_of(int match) const { return masks_[matches_[match].mask]; }

  void choose_mask(Entry& entry, const std::vector<int>& matches) {
    Strings names;
    for (const int match : matches) {
      names.push_back(mask_of(match).name);
      if (labels_[match].empty()) entry.mask = mask_of(match).path;
    }
    if (names.size() > 1) {
      reading_.findings.problem("{} has several masks: {}. Keep one, or choose with --images and --masks", entry.image,
                                list_some(names));
    }
    if (entry.split.empty() && !names.empty()) entry.split = split_of_folders(names.front());
  }

  /// With one file an image, masks/a/ and masks/b/ may as well be batches as labels.
  void doubt_lone_layers(const DataOptions& options) {
    const auto has_several = [](const Entry& entry) { return entry.regions.size() > 1; };
    if (options.multilabel || std::ranges::any_of(reading_.entries, has_several)) return;
    const std::set<std::string> labels(labels_.begin(), labels_.end());
    reading_.findings.problem(
        "each image has one mask, but their names differ by {}, as in {}. If these are labels, pass --multilabel; if "
        "they mean nothing, pair the files with --images and --masks",
        list_some(Strings(labels.begin(), labels.end())), mask_of(0).path);
  }

  void report_twins() {
    std::unordered_map<std::string, const NamedFile*> seen;
    for (int image = 0; image < std::ssize(images_); ++image) {
      const auto [first, is_new] = seen.emplace(whole_key(images_[image]), &images_[image]);
      if (is_new) continue;
      reading_.findings.problem("{} and {} would share one mask. Keep one, or choose with --images and --masks",
                                first->second->path, images_[image].path);
      reading_.entries[image].missing_mask.clear();
    }
  }

  void report_orphans() {
    std::vector<bool> is_matched(masks_.size());
    for (const Match& match : matches_) is_matched[match.mask] = true;
    Strings orphans;
    for (size_t mask = 0; mask < masks_.size(); ++mask) {
      if (!is_matched[mask]) orphans.push_back(masks_[mask].name);
    }
    warn_of_orphans(orphans, reading_.findings);
  }

  std::span<const NamedFile> images_;
  std::span<const NamedFile> masks_;
  std::vector<Match> matches_;
  Strings labels_;  // of each match
  Reading reading_;
};

}  // namespace

NamedFile named_file(const fs::path& root, const fs::path& name, std::string folder) {
  // Twice without an extension, for a.jpg.png.
  return {root / name, name, std::move(folder), without_image_extension(name.stem().native())};
}

std::optional<Reading> pair_files(std::span<const NamedFile> images, std::span<const NamedFile> masks,
                                  const DataOptions& options) {
  std::vector<Match> matches = best_matches(images, masks);
  if (matches.empty()) return {};
  return Pairing(images, masks, std::move(matches)).read(options);
}

void warn_of_orphans(std::span<const std::string> masks, Findings& findings) {
  if (!masks.empty()) findings.warn("no image for {}: {}", count_of(std::ssize(masks), "mask"), list_some(masks));
}

Region layer_file(std::string label, const fs::path& file, const DataOptions& options) {
  const auto runs = [file, ignore_exif = options.ignore_exif, resize = options.resize_masks](Size size) {
    MaskFile mask = read_mask_file(file, ignore_exif);
    fit_mask(mask, size, "its image", resize);
    return find_runs(bright_pixels(mask), 0, 1, RunOrder::rows);
  };
  return {.label = std::move(label), .origin = file, .order = RunOrder::rows, .runs = runs};
}

}  // namespace kerf
