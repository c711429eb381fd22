#include "kerf/data/unlabeled_images.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/median.h"
#include "kerf/base/parallel.h"
#include "kerf/base/random.h"
#include "kerf/base/run_files.h"
#include "kerf/base/text.h"
#include "kerf/data/image_format.h"
#include "kerf/data/layouts/names.h"
#include "kerf/data/picture.h"
#include "kerf/data/pixel_cache.h"

namespace kerf {
namespace {

bool has_mask_name(const fs::path& file) { return parse_name(file.stem().native()).role == Role::mask; }

/// The innermost folder that tells decides, as in crack_segmentation/images/.
bool is_in_mask_folder(const fs::path& file) {
  constexpr std::string_view kOfVocAndCityscapes[] = {"segmentationclass", "segmentationobject", "gtfine", "gtcoarse"};
  Role role = Role::none;
  for (const fs::path& folder : file.parent_path()) {
    const std::string name = lowercase(folder.native());
    if (const Role own = parse_name(name).role; own != Role::none) role = own;
    if (name == "jpegimages" || name == "leftimg8bit") role = Role::image;
    if (std::ranges::any_of(kOfVocAndCityscapes, [&](auto start) { return name.starts_with(start); }))
      role = Role::mask;
  }
  return role == Role::mask;
}

/// Of files that differ only in their extensions, all but the likeliest to be the image.
std::set<fs::path> outranked_twins(const std::vector<FoundFile>& files) {
  std::vector<fs::path> names(files.size());
  std::ranges::transform(files, names.begin(), &FoundFile::name);
  std::ranges::stable_sort(names, {}, mask_rank);
  std::set<fs::path> stems;
  std::set<fs::path> twins;
  for (const fs::path& name : names) {
    const fs::path stem = name.parent_path() / without_image_extension(name.stem().native());
    if (!stems.insert(stem).second && mask_rank(name) > 0) twins.insert(name);
  }
  return twins;
}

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
  bool has_few_colors = false;
};

bool is_as_flat_as_a_mask(const Tensor& picture) {
  constexpr size_t kMostMaskColors = 40;
  const std::string_view bytes(reinterpret_cast<const char*>(picture.bytes()), picture.byte_count());
  const size_t pixel_bytes = picture.nhwc().c * size_of(picture.dtype());
  std::unordered_set<std::string_view> colors;
  for (size_t at = 0; at < bytes.size() && colors.size() <= kMostMaskColors; at += pixel_bytes) {
    colors.insert(bytes.substr(at, pixel_bytes));
  }
  return colors.size() <= kMostMaskColors;
}

/// For masks that no word gives away, such as a_L.png: they have few colours, and are named after an image with many.
void remove_unnamed_masks(std::vector<ImageLook>& looks, Findings& findings) {
  std::set<std::string> photographs;
  for (const ImageLook& look : looks) {
    if (look.unreadable.empty() && !look.has_few_colors) photographs.insert(look.sample.path.stem());
  }
  std::vector<std::string> masks;
  std::erase_if(looks, [&](const ImageLook& look) {
    const std::string stem = look.sample.path.stem();
    for (size_t end = stem.size(); look.has_few_colors && end != std::string::npos && end > 0;
         end = stem.find_last_of(kNameSeparators, end - 1)) {
      if (!photographs.contains(stem.substr(0, end))) continue;
      masks.push_back(look.sample.name);
      return true;
    }
    return false;
  });
  if (masks.empty()) return;
  findings.warn("left out {} with as few colours as a mask: {}", count_of(std::ssize(masks), "file"),
                list_some(masks, 3));
}

ImageLook look_at_image(const FoundFile& file, const UnlabeledOptions& options, PixelCache& cache) {
  ImageLook look{.sample = {.name = file.name, .path = file.path}};
  Picture picture;
  try {
    picture = read_picture(file.path, options.reading);
    look.has_few_colors = is_as_flat_as_a_mask(picture.pixels);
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
  look.sample.digest = digest_of_picture(picture.pixels);
  if (!options.format) look.summary = summarise_image(picture.pixels, file.path);
  cache.keep(look.sample.name, picture.pixels);
  return look;
}

/// Leaves the sound ones.
void report_faults(std::vector<ImageLook>& looks, bool skips_unreadable, Findings& findings) {
  std::vector<std::string> skipped;
  for (const auto& [sample, summary, unreadable, misfit, has_few_colors] : looks) {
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

std::vector<std::string> remove_masks(std::vector<FoundFile>& files) {
  std::vector<std::string> masks;
  const auto remove = [&](const std::function<bool(const fs::path&)>& is_mask) {
    if (std::ranges::all_of(files, is_mask, &FoundFile::name)) return;
    for (const FoundFile& file : files) {
      if (is_mask(file.name)) masks.push_back(file.name);
    }
    std::erase_if(files, [&](const FoundFile& file) { return is_mask(file.name); });
  };
  remove(is_in_mask_folder);
  remove(has_mask_name);
  remove([twins = outranked_twins(files)](const fs::path& name) { return twins.contains(name); });
  return masks;
}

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
  remove_unnamed_masks(looks, findings);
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
