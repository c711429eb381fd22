#include "kerf/data/unlabeled_images.h"

#include <algorithm>
#include <set>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/median.h"
#include "kerf/base/parallel.h"
#include "kerf/base/random.h"
#include "kerf/base/run_files.h"
#include "kerf/data/image_format.h"
#include "kerf/data/mask_signs.h"
#include "kerf/data/picture.h"
#include "kerf/data/pixel_cache.h"

namespace kerf {
namespace {

/// A file with no more colours than this is a mask, if it is named after an image with more.
constexpr int kMostColorsOfNamedMask = 40;

/// A run may lie among the images, even the one that is being resumed.
bool is_picture_of_a_run(const FoundFile& file) {
  const fs::path folder = file.name.parent_path();
  return folder.filename() == run_files::kAugmented &&
         fs::exists(file.path.parent_path().parent_path() / run_files::kConfig);
}

struct ImageLook {
  Sample sample;
  ImageSummary summary;
  std::string unreadable;
  std::string misfit;
  int colors = 0;  ///< as far as they tell a mask
};

/// For the masks that a listing does not give away.
void remove_flat_files(std::vector<ImageLook>& looks, int mask_colors, Findings& findings) {
  std::set<std::string> photographs;
  for (const ImageLook& look : looks) {
    if (look.colors > kMostColorsOfNamedMask) photographs.insert(look.sample.path.stem());
  }
  const auto is_photograph = [&](const std::string& stem) { return photographs.contains(stem); };
  const auto is_mask = [&](const ImageLook& look) {
    if (!look.unreadable.empty()) return false;
    const std::string stem = look.sample.path.stem();
    const bool is_named_after_one = is_photograph(stem) || std::ranges::any_of(namesakes_of(stem), is_photograph);
    return look.colors <= mask_colors || (look.colors <= kMostColorsOfNamedMask && is_named_after_one);
  };
  std::vector<std::string> masks;
  for (const ImageLook& look : looks) {
    if (is_mask(look)) masks.push_back(look.sample.name);
  }
  std::erase_if(looks, is_mask);
  if (masks.empty()) return;
  findings.warn("left out {} with as few colours as a mask: {}", count_of(std::ssize(masks), "file"),
                list_some(masks, 3));
}

ImageLook look_at_image(const FoundFile& file, const UnlabeledOptions& options, PixelCache& cache) {
  ImageLook look{.sample = {.name = file.name, .path = file.path}};
  Picture picture;
  try {
    picture = read_picture(file.path, options.reading);
    look.colors = count_colors(picture.pixels, std::max(options.mask_colors, kMostColorsOfNamedMask));
    look.sample.digest = digest_of_picture(picture.pixels);  // as a Dataset takes it, before the format
    if (options.format) {
      picture.pixels =
          to_format(picture.pixels, {.channels = options.format->channels, .dtype = options.format->dtype}, file.path);
    }
  } catch (const Error& error) {
    (picture.pixels ? look.misfit : look.unreadable) = error.what();
    return look;
  }
  look.sample.size = picture.pixels.nhwc().size();
  look.sample.gaps = std::ssize(picture.gaps);
  if (!options.format) look.summary = summarise_image(picture.pixels, file.path);
  cache.keep(look.sample.name, picture.pixels);
  return look;
}

/// Leaves the sound ones.
void report_faults(std::vector<ImageLook>& looks, bool skips_unreadable, Findings& findings) {
  std::vector<std::string> skipped;
  for (const auto& [sample, summary, unreadable, misfit, colors] : looks) {
    if (!misfit.empty()) findings.problems.push_back(misfit);
    if (sample.gaps > 0) findings.warn("{} has {} NaN or infinite pixels, shown as its mean", sample.path, sample.gaps);
    if (unreadable.empty()) continue;
    if (skips_unreadable) {
      skipped.push_back(sample.name);
    } else {
      findings.problem("{} (--skip-unreadable leaves it out)", unreadable);
    }
  }
  if (!skipped.empty()) {
    findings.warn("skipped {}: {}", count_of(std::ssize(skipped), "unreadable image"), list_some(skipped, 20));
  }
  std::erase_if(looks, [](const ImageLook& look) { return !look.unreadable.empty() || !look.misfit.empty(); });
}

}  // namespace

UnlabeledImages::UnlabeledImages(const fs::path& folder_or_glob, const UnlabeledOptions& options)
    : reading_(options.reading),
      cache_(std::make_shared<PixelCache>(options.cache_bytes)),
      samples_(std::make_shared<std::vector<Sample>>()) {
  std::vector<FoundFile> files = find_images(folder_or_glob);
  std::erase_if(files, is_picture_of_a_run);
  if (const std::vector<std::string> masks = remove_masks(files); !masks.empty()) {
    note("passing over {} named like masks: {}", count_of(std::ssize(masks), "file"), list_some(masks, 3));
  }
  std::vector<ImageLook> looks(files.size());
  {
    Progress progress("reading", std::ssize(files));
    parallel_tasks(std::ssize(files), [&](int64_t index) {
      looks[index] = look_at_image(files[index], options, *cache_);
      progress.advance();
    });
  }

  Findings findings;
  remove_flat_files(looks, options.mask_colors, findings);
  require(!looks.empty(), "the files in {} have as few colours as masks. Name a folder of images", folder_or_glob);
  report_faults(looks, reading_.skip_unreadable, findings);
  std::vector<ImageSummary> summaries;
  for (const ImageLook& look : looks) {
    samples_->push_back(look.sample);
    summaries.push_back(look.summary);
  }
  format_ = options.format ? ImageFormat{.channels = options.format->channels, .dtype = options.format->dtype}
                           : common_format(summaries, findings);
  findings.require_no_problems();
  require(size() > 0, "none of the images in {} can be read", folder_or_glob);
  note("unlabelled images: {}, {} of {}", size(), count_of(format_.channels, "channel"), name_of(format_.dtype));
  for (const std::string& warning : findings.warnings) warn("{}", warning);
}

Size UnlabeledImages::typical_size() const {
  std::vector<int> heights;
  std::vector<int> widths;
  for (const Sample& sample : samples()) {
    heights.push_back(sample.size.height);
    widths.push_back(sample.size.width);
  }
  return {median(heights), median(widths)};
}

uint64_t UnlabeledImages::digest() const {
  Random digest(size());
  for (const Sample& sample : samples()) digest = digest.fork(sample.digest);
  return digest.bits();
}

Tensor UnlabeledImages::image(int index) const {
  const Sample& sample = samples().at(index);
  Tensor pixels = cache_->find(sample.name);
  if (!pixels) pixels = read_picture(sample.path, reading_).pixels;
  require(pixels.nhwc().size() == sample.size, "{} has changed since the images were opened", sample.path);
  return to_format(pixels, format_, sample.path);
}

std::vector<Tensor> UnlabeledImages::images(std::span<const int> indices) const {
  std::vector<Tensor> pictures(indices.size());
  parallel_tasks(std::ssize(indices), [&](int64_t place) { pictures[place] = image(indices[place]); });
  return pictures;
}

UnlabeledImages UnlabeledImages::only(std::span<const int> indices) const {
  UnlabeledImages some = *this;
  some.samples_ = std::make_shared<std::vector<Sample>>();
  for (const int index : indices) some.samples_->push_back(samples().at(index));
  return some;
}

Examples UnlabeledImages::examples() const {
  Examples examples{.format = {format_.channels, format_.dtype}, .planes = 0, .image = [all = *this](int index) {
                      return all.image(index);
                    }};
  for (const Sample& sample : samples()) examples.sizes.push_back(sample.size);
  return examples;
}

void UnlabeledImages::drop_cache() const { cache_->clear(); }

}  // namespace kerf
