// A folder that can be read in several ways is taken only if they all give the same labels.
#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/parallel.h"
#include "kerf/data/image_file.h"
#include "kerf/data/labels/class_map.h"
#include "kerf/data/layouts/label_json.h"
#include "kerf/data/layouts/names.h"
#include "kerf/data/survey.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

/// Planes as one class a pixel, from 1. Nothing if two of them overlap.
Tensor to_classes(const Tensor& planes) {
  const int count = planes.nhwc().c;
  Tensor classes = Tensor::zeros(planes.shape().with(-1, 1), DType::u8);
  const uint8_t* value = planes.data<uint8_t>();
  for (uint8_t& label : classes.span<uint8_t>()) {
    for (int plane = 0; plane < count; ++plane, ++value) {
      if (*value == 1 && label != 0) return {};
      if (*value != 0) label = *value == kVoid ? kVoid : plane + 1;
    }
  }
  return classes;
}

bool have_same_labels(const Survey& first, const Survey& second, int index) {
  const bool are_alike = first.resolved.multilabel == second.resolved.multilabel;
  const auto labels = [&](const Survey& survey) {
    return *survey.resolved.multilabel && !are_alike ? to_classes(survey.mask(index)) : survey.mask(index);
  };
  const Tensor a = labels(first);
  const Tensor b = labels(second);
  return a && b && std::ranges::equal(a.span<uint8_t>(), b.span<uint8_t>());
}

/// How two readings differ, or "".
std::string difference(const Survey& first, const Survey& second) {
  for (const Survey* survey : {&first, &second}) {
    const std::vector<std::string>& problems = survey->reading.findings.problems;
    if (!problems.empty()) return fmt::format("one has a problem: {}", problems.front());
  }
  if (!std::ranges::equal(first.samples, second.samples, {}, &Sample::name, &Sample::name)) {
    return fmt::format("they hold different images, {} and {}", first.samples.size(), second.samples.size());
  }
  const std::vector<std::string>& spelling = first.resolved.labels;
  if (!spelling.empty() && spelling.size() == second.resolved.labels.size() &&
      !std::ranges::equal(spelling, second.resolved.labels, {}, label_key, label_key)) {
    return "they name their classes differently";
  }
  try {
    parallel_tasks(std::ssize(first.samples), [&](int64_t index) {
      require(have_same_labels(first, second, static_cast<int>(index)), "they label {} differently",
              first.samples[index].name);
    });
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

[[noreturn]] void fail_without_layout(const fs::path& path) {
  if (has_extension(path, ".json") && !fs::is_directory(path)) {
    Findings damage;
    report_damaged_json({&path, 1}, damage);
    damage.require_no_problems();
  }
  require(fs::is_directory(path), "{} is not a run-length CSV, COCO or LabelMe JSON, or a list of images and masks",
          path);
  std::vector<std::string> images;
  std::string tables;
  const std::vector<fs::path> files = list_files(path);
  for (const fs::path& file : files) {
    if (is_image_name(file)) images.push_back(file);
    if (tables.empty() && (file.extension() == ".csv" || file.extension() == ".json")) {
      tables =
          fmt::format(" If {} holds the labels, give it in place of the folder to learn what it lacks.", path / file);
    }
  }
  if (const std::string foreign = describe_foreign_images(files); !foreign.empty()) {
    fail("found no labelled images in {}, but {}{}", path, foreign, tables.empty() ? "" : "." + tables);
  }
  require(!images.empty(), "no images in {}; expected PNG, JPEG, BMP or TIFF files", path);
  fail(
      "found no labels for the {} in {} ({}). Expected images/ beside masks/, a.jpg beside a_mask.png, Pascal VOC, "
      "Cityscapes, MVTec AD, nnU-Net, lists, COCO, LabelMe or a run-length CSV.{} For other layouts, pass --images "
      "GLOB --masks GLOB",
      count_of(std::ssize(images), "image"), path, list_some(images, 3), tables);
}

}  // namespace

std::shared_ptr<Survey> survey_data(const fs::path& path, const DataOptions& options, const SurveyOptions& how) {
  Readings readings = find_readings(path, options);
  if (readings.empty()) fail_without_layout(path);
  std::string ways;
  for (const Reading& reading : readings) {
    ways += fmt::format("\n  as {}: choose it with {}", reading.description, reading.selector);
  }
  auto chosen = std::make_shared<Survey>(std::move(readings.front()), options, how);
  for (Reading& reading : std::span(readings).subspan(1)) {
    const Survey rival(std::move(reading), options, {});
    const std::string cause = difference(*chosen, rival);
    require(cause.empty(), "{} can be read in {} ways, and {}{}", path, readings.size() == 2 ? "two" : "several", cause,
            ways);
    chosen->reading.findings.note("the same labels follow from {}", rival.reading.description);
  }
  return chosen;
}

}  // namespace kerf
