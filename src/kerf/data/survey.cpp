#include "kerf/data/survey.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/parallel.h"
#include "kerf/data/equal_runs.h"
#include "kerf/data/image_format.h"
#include "kerf/data/labels/class_map.h"
#include "kerf/data/picture.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

std::string image_key(const Entry& entry) { return "image " + entry.name; }
std::string mask_key(const Entry& entry) { return "mask " + entry.name; }

/// The commonest cause of labels that lie across their image.
void require_upright_fit(const Entry& entry, const Picture& picture, Size labels, const DataOptions& options) {
  constexpr int kFirstSidewaysTag = 5;
  const Size size = picture.pixels.nhwc().size();
  if (picture.orientation < kFirstSidewaysTag || labels == size || labels != Size{size.width, size.height}) return;
  fail("{} is {}x{} {} its EXIF orientation {}, but its labels in {} are {}x{} (width x height). {} --ignore-exif",
       entry.image, size.width, size.height, options.ignore_exif ? "without" : "after", picture.orientation,
       entry.mask.empty() ? entry.size_origin : entry.mask.native(), labels.width, labels.height,
       options.ignore_exif ? "Leave out" : "If they were made on the image as it is stored, pass");
}

void count_pixels(const Tensor& labels, bool is_multilabel, Sample& sample) {
  const std::span<const uint8_t> values = labels.span<uint8_t>();
  if (!is_multilabel) {
    for_each_equal_run(values, [&](uint8_t label, int64_t length) {
      (label == kVoid ? sample.void_pixels : sample.pixels[label]) += length;
    });
    return;
  }
  const size_t planes = sample.pixels.size();
  for (size_t pixel = 0; pixel < values.size(); pixel += planes) {
    if (values[pixel] == kVoid) ++sample.void_pixels;
    for (size_t plane = 0; plane < planes; ++plane) sample.pixels[plane] += values[pixel + plane] == 1 ? 1 : 0;
  }
}

}  // namespace

/// What is known of an entry before the set's classes are.
struct Survey::FirstLook {
  Sample sample;
  ImageSummary image;
  MaskFile mask;  ///< without its values, if the cache had no room for them
  std::vector<std::string> unreadable;
  std::string fault;
  bool is_turned = false;
};

Survey::Survey(Reading source, DataOptions options, const SurveyOptions& how)
    : reading(std::move(source)), resolved(std::move(options)), cache(how.cache_bytes) {
  // A mistake in the options shows before any file is read.
  const ClassMap map(resolved);
  if (!GivenClasses(resolved).count && map.rules().empty()) resolved.map = reading.usual_map;
  if (!reading.csv_columns.empty()) resolved.csv_columns = reading.csv_columns;
  if (!resolved.csv_bare_ids) resolved.csv_bare_ids = reading.csv_bare_ids;

  std::vector<FirstLook> looks(reading.entries.size());
  {
    Progress progress("reading", std::ssize(looks));
    parallel_tasks(std::ssize(looks), [&](int64_t index) {
      looks[index] = look_at(reading.entries[index]);
      progress.advance();
    });
  }
  drop_faulty(looks);

  if (const int64_t turned = std::ranges::count_if(looks, &FirstLook::is_turned); turned > 0) {
    reading.findings.note("{} turned upright by the EXIF orientation (--ignore-exif keeps them as stored)",
                          count_of(turned, "image"));
  }

  std::vector<ImageSummary> images;
  for (const FirstLook& look : looks) {
    if (look.image.pixels > 0) images.push_back(look.image);
  }
  format = common_format(images, reading.findings);
  if (looks.empty() && reading.findings.problems.empty()) reading.findings.problem("there are no labelled images");
  if (!looks.empty()) choose_classes(looks, how.are_predictions_final);
  count_labels(looks);
}

Survey::FirstLook Survey::look_at(const Entry& entry) const {
  FirstLook look{.sample = {.name = entry.name, .path = entry.image, .given_split = entry.split}};
  const auto try_reading = [&](const auto& read) {
    try {
      read();
    } catch (const Error& error) {
      look.unreadable.emplace_back(error.what());
    }
  };
  Picture picture;
  if (!entry.image.empty()) try_reading([&] { picture = read_picture(entry.image, resolved); });
  if (!entry.mask.empty()) try_reading([&] { look.mask = read_mask_file(entry.mask, resolved.ignore_exif); });
  if (!look.unreadable.empty()) return look;

  try {
    const std::optional<Size> labels = look.mask.values ? look.mask.values.nhwc().size() : entry.size;
    if (picture.pixels && labels) require_upright_fit(entry, picture, *labels, resolved);
    const Size size = picture.pixels ? picture.pixels.nhwc().size() : entry.size ? *entry.size : *labels;
    if (entry.size && *entry.size != size) {
      fail("{}: the labels are for an image of {}x{}, but {} is {}x{} (width x height)", entry.size_origin,
           entry.size->width, entry.size->height, entry.image, size.width, size.height);
    }
    look.sample.size = size;
    const std::string owner = picture.pixels ? entry.image.native() : entry.size_origin;
    if (look.mask.values) fit_mask(look.mask, size, owner, resolved.resize_masks);
  } catch (const Error& error) {
    look.fault = error.what();
    return look;
  }

  if (look.mask.values && !cache.reserve(look.mask.values)) look.mask.values = {};
  if (picture.pixels) {
    look.image = summarise_image(picture.pixels, entry.image);
    look.sample.digest = digest_of_picture(picture.pixels);
    look.is_turned = picture.orientation != 1 && !resolved.ignore_exif;
    look.sample.gaps = std::ssize(picture.gaps);
    cache.keep(image_key(entry), picture.pixels);
  }
  return look;
}

void Survey::drop_faulty(std::vector<FirstLook>& looks) {
  Findings& findings = reading.findings;
  std::vector<std::string> skipped;
  std::vector<FirstLook> sound;
  std::vector<Entry> entries;
  for (size_t index = 0; index < looks.size(); ++index) {
    FirstLook& look = looks[index];
    if (!look.fault.empty()) {
      findings.problems.push_back(look.fault);
    } else if (look.unreadable.empty()) {
      sound.push_back(std::move(look));
      entries.push_back(std::move(reading.entries[index]));
    } else if (resolved.skip_unreadable) {
      skipped.push_back(look.sample.name);
    } else {
      for (const std::string& cause : look.unreadable) findings.problem("{} (--skip-unreadable leaves it out)", cause);
    }
  }
  if (!skipped.empty()) {
    findings.warn("skipped {}: {}", count_of(std::ssize(skipped), "unreadable sample"), list_some(skipped, 20));
  }
  looks = std::move(sound);
  reading.entries = std::move(entries);
}

void Survey::choose_classes(std::vector<FirstLook>& looks, bool are_predictions_final) {
  try {
    if (reading.form == LabelForm::masks) {
      std::vector<MaskFile> masks(looks.size());
      std::ranges::transform(looks, masks.begin(), &FirstLook::mask);
      mask_classes_.emplace(masks, reading.names, are_predictions_final, resolved, reading.findings);
      if (resolved.labels.size() != resolved.classes.size()) resolved.labels.clear();
    } else {
      const bool are_layers = reading.form == LabelForm::layers;
      resolved.multilabel = resolved.multilabel.value_or(are_layers);
      region_classes_.emplace(labels_of(reading), are_layers ? Overlaps::refuse : Overlaps::smaller_on_top, resolved);
    }
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    reading.findings.problems.emplace_back(error.what());
    resolved.classes.clear();
    looks.clear();
    reading.entries.clear();
  }
}

void Survey::count_labels(std::vector<FirstLook>& looks) {
  samples.resize(looks.size());
  std::ranges::transform(looks, samples.begin(), &FirstLook::sample);
  std::vector<int64_t> covered(looks.size());
  Progress progress("checking labels", std::ssize(looks));
  parallel_tasks(std::ssize(looks), [&](int64_t index) {
    FirstLook& look = looks[index];
    try {
      const MaskFile file = std::exchange(look.mask, {});
      if (file.values) cache.release(file.values);
      const RegionClasses::Painting painting = make_labels(static_cast<int>(index), file);
      look.sample.pixels.resize(resolved.classes.size());
      count_pixels(painting.labels, *resolved.multilabel, look.sample);
      covered[index] = painting.covered_pixels;
      cache.keep(mask_key(reading.entries[index]), painting.labels);
    } catch (const Error& error) {
      look.fault = error.what();
    }
    progress.advance();
  });
  drop_faulty(looks);
  samples.resize(looks.size());
  std::ranges::transform(looks, samples.begin(), &FirstLook::sample);

  if (const int64_t images = std::ssize(covered) - std::ranges::count(covered, 0); images > 0) {
    reading.findings.note(
        "shapes of different classes overlap on {} in {}: the smaller is on top (--multilabel keeps both)",
        count_of(std::accumulate(covered.begin(), covered.end(), int64_t{0}), "pixel"), count_of(images, "image"));
  }
}

RegionClasses::Painting Survey::make_labels(int index, const MaskFile& file) const {
  const Entry& entry = reading.entries[index];
  const Sample& sample = samples[index];
  RegionClasses::Painting painting;
  if (region_classes_) {
    painting = region_classes_->paint(entry.regions, sample.size, entry.name);
  } else if (entry.mask.empty()) {
    const int planes = *resolved.multilabel ? static_cast<int>(resolved.classes.size()) : 1;
    painting.labels = Tensor::zeros({sample.size.height, sample.size.width, planes}, DType::u8);
  } else if (file.values) {
    painting.labels = mask_classes_->labels(file);
  } else {
    MaskFile fresh = read_mask_file(entry.mask, resolved.ignore_exif);
    fit_mask(fresh, sample.size, "its image", resolved.resize_masks);
    painting.labels = mask_classes_->labels(fresh);
  }

  if (sample.gaps > 0) {
    const int planes = painting.labels.nhwc().c;
    for (const int64_t pixel : read_picture(entry.image, resolved).gaps) {
      std::ranges::fill(painting.labels.span<uint8_t>().subspan(pixel * planes, planes), kVoid);
    }
  }
  return painting;
}

Tensor Survey::image(int index) const {
  const Entry& entry = reading.entries.at(index);
  Tensor pixels = cache.find(image_key(entry));
  if (!pixels) pixels = read_picture(entry.image, resolved).pixels;
  require(pixels.nhwc().size() == samples[index].size, "{} has changed since the data was opened", entry.image);
  return to_format(pixels, format, entry.image);
}

Tensor Survey::mask(int index) const {
  const Tensor labels = cache.find(mask_key(reading.entries.at(index)));
  return labels ? labels : make_labels(index, {}).labels;
}

std::vector<std::string> labels_of(const Reading& reading) {
  std::set<std::string> used;
  for (const Entry& entry : reading.entries) {
    for (const Region& region : entry.regions) used.insert(region.label);
  }
  std::set<std::string> named;
  for (const std::string& name : reading.names) named.insert(label_key(name));
  std::vector<std::string> labels = reading.names;
  for (std::string& label : sort_labels({used.begin(), used.end()})) {
    if (!named.contains(label_key(label))) labels.push_back(std::move(label));
  }
  return labels;
}

}  // namespace kerf
