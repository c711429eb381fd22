#include "kerf/data/check.h"

#include <algorithm>
#include <numeric>

#include "kerf/base/error.h"
#include "kerf/base/json.h"
#include "kerf/base/log.h"
#include "kerf/base/parallel.h"
#include "kerf/base/text.h"
#include "kerf/data/components.h"
#include "kerf/data/findings.h"
#include "kerf/data/image_file.h"

namespace kerf {
namespace {

using Json = nlohmann::ordered_json;

AreaRange range_of(std::vector<int64_t> areas) {
  if (areas.empty()) return {};
  std::ranges::sort(areas);
  return {.count = std::ssize(areas), .least = areas.front(), .median = areas[areas.size() / 2], .most = areas.back()};
}

std::vector<ClassCensus> take_census(const Dataset& data) {
  const int classes = static_cast<int>(data.classes().size());
  std::vector<std::vector<std::vector<int64_t>>> areas(data.size());  // by image, class and component
  Progress progress("measuring", data.size());
  parallel_tasks(data.size(), [&](int64_t index) {
    areas[index] = component_areas(data.mask(static_cast<int>(index)), classes, data.multilabel());
    progress.advance();
  });

  std::vector<ClassCensus> census;
  for (int label = 0; label < classes; ++label) {
    std::vector<int64_t> per_image;
    std::vector<int64_t> components;
    for (int index = 0; index < data.size(); ++index) {
      if (const int64_t pixels = data.samples()[index].pixels[label]; pixels > 0) per_image.push_back(pixels);
      components.insert(components.end(), areas[index][label].begin(), areas[index][label].end());
    }
    census.push_back({.name = data.classes()[label],
                      .pixels = std::accumulate(per_image.begin(), per_image.end(), int64_t{0}),
                      .per_image = range_of(per_image),
                      .components = range_of(std::move(components))});
  }
  return census;
}

CheckResult describe(const Dataset& data) {
  CheckResult result{.description = data.description(),
                     .images = data.size(),
                     .multilabel = data.multilabel(),
                     .split = data.split(),
                     .classes = take_census(data),
                     .warnings = data.warnings(),
                     .problems = data.problems()};
  for (const Sample& sample : data.samples()) {
    result.void_pixels += sample.void_pixels;
    const size_t classes = sample.pixels.size() - std::ranges::count(sample.pixels, 0);
    result.images_by_class_count.resize(std::max(result.images_by_class_count.size(), classes + 1));
    ++result.images_by_class_count[classes];
  }
  return result;
}

std::string range_text(const AreaRange& range) {
  return fmt::format("{} / {} / {}", range.least, range.median, range.most);
}

Json range_json(const AreaRange& range) {
  return {{"count", range.count}, {"least", range.least}, {"median", range.median}, {"most", range.most}};
}

std::string class_table(const std::vector<ClassCensus>& classes) {
  size_t width = 5;
  for (const ClassCensus& census : classes) width = std::max(width, census.name.size());
  const auto row = [&](const auto&... cells) {
    return fmt::format(fmt::runtime("{1:{0}} {2:>12} {3:>7} {4:>28} {5:>11} {6:>28}\n"), width, cells...);
  };
  std::string table = row("class", "pixels", "images", "area: least / median / most", "components", "their area");
  for (const ClassCensus& census : classes) {
    if (census.pixels == 0) continue;
    table += row(census.name, census.pixels, census.per_image.count, range_text(census.per_image),
                 census.components.count, range_text(census.components));
  }
  return table;
}

}  // namespace

void CheckOptions::declare(Settings& settings) {
  settings.add("sheet", sheet, "FILE.png", "write a contact sheet of images with their labels");
  settings.add("seed", seed, "N", "the seed of the split");
  data.declare(settings);
}

CheckResult check(const fs::path& path, const CheckOptions& options) {
  require<UsageError>(options.sheet.empty() || lowercase(options.sheet.extension().native()) == ".png",
                      "--sheet: expected a name that ends in .png, got {}", options.sheet);
  require(options.sheet.empty() || !fs::exists(options.sheet), "{} exists already; remove it, or choose another name",
          options.sheet);
  std::optional<Dataset> data;
  try {
    data = Dataset::open_despite_problems(path, options.data, {.seed = options.seed});
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    return {.problems = {error.what()}};
  }
  if (!options.sheet.empty() && data->size() > 0) write_file(options.sheet, encode_png(contact_sheet(*data)));
  return describe(*data);
}

std::string CheckResult::text() const {
  std::string text;
  for (const std::string& line : description) text += line + "\n";
  if (images > 0) {
    text += fmt::format("\n{}\nvoid pixels: {}\nclasses in an image:", class_table(classes), void_pixels);
    for (size_t count = 0; count < images_by_class_count.size(); ++count) {
      if (images_by_class_count[count] > 0)
        text += fmt::format("  {} ({})", count, count_of(images_by_class_count[count], "image"));
    }
    text += "\n\n";
  }
  for (const std::string& warning : warnings) text += "warning: " + warning + "\n";
  for (const std::string& problem : problems) text += "problem: " + problem + "\n";
  return text + (problems.empty() ? "no problems" : count_of(std::ssize(problems), "problem")) + "\n";
}

std::string CheckResult::json() const {
  Json json = {{"images", images}, {"multilabel", multilabel}};
  for (const char* list : {"classes", "pixels", "mask_areas", "component_areas"}) json[list] = Json::array();
  for (const ClassCensus& census : classes) {
    json["classes"].push_back(census.name);
    json["pixels"].push_back(census.pixels);
    json["mask_areas"].push_back(range_json(census.per_image));
    json["component_areas"].push_back(range_json(census.components));
  }
  json["void_pixels"] = void_pixels;
  json["images_by_class_count"] = images_by_class_count;
  json["split"] = {{"train", split.train.size()}, {"val", split.val.size()}, {"test", split.test.size()}};
  json["description"] = description;
  json["warnings"] = warnings;
  json["problems"] = problems;
  return json_text(json);
}

}  // namespace kerf
