// COCO's instance files: polygons, and run lengths as lists or as compressed strings.
#include <algorithm>
#include <cmath>
#include <map>

#include <nlohmann/json.hpp>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/labels/class_map.h"
#include "kerf/data/labels/shapes.h"
#include "kerf/data/layouts/label_json.h"
#include "kerf/data/layouts/names.h"

namespace kerf {
namespace {

using nlohmann::json;
using RunSource = std::function<std::vector<Run>(Size)>;

bool lies_in_first_pixel(const std::vector<Point>& corners) {
  return std::ranges::all_of(corners, [](Point p) { return p.x >= 0 && p.x <= 1 && p.y >= 0 && p.y <= 1; });
}

RunSource read_polygons(const json& parts) {
  std::vector<std::vector<Point>> polygons;
  for (const json& part : parts) {
    require(part.is_array() && part.size() % 2 == 0, "expected each polygon as a list of x, y pairs");
    std::vector<Point>& corners = polygons.emplace_back();
    for (size_t i = 0; i < part.size(); i += 2) corners.push_back({number_of(part[i]), number_of(part[i + 1])});
  }
  require(std::ranges::any_of(polygons, [](const std::vector<Point>& corners) { return corners.size() >= 3; }),
          "its polygon has fewer than 3 corners, and would count as background. Outline it, or remove it");
  require(!std::ranges::all_of(polygons, lies_in_first_pixel),
          "its corners all lie between 0 and 1. Expected pixels: multiply them by the image's width and height");
  return [polygons = std::move(polygons)](Size size) {
    std::vector<Run> runs;
    for (const std::vector<Point>& corners : polygons) {
      std::ranges::copy(fill_coco_polygon(corners, size), std::back_inserter(runs));
    }
    return unite_runs(std::move(runs));
  };
}

RunSource read_counts(const json& encoded) {
  const json& stored = encoded.at("counts");
  std::vector<int64_t> counts;
  if (stored.is_string()) {
    counts = unpack_counts(stored.get<std::string>());
  } else {
    for (const json& count : stored) {
      const double number = number_of(count);
      require(number == std::floor(number) && std::abs(number) <= kMaxRunValue,
              "expected whole numbers as counts, got {}", number);
      counts.push_back(static_cast<int64_t>(number));
    }
  }
  const double height = number_of(encoded.at("size").at(0));
  const double width = number_of(encoded.at("size").at(1));
  return [counts = std::move(counts), height, width](Size size) {
    require(height == size.height && width == size.width,
            "the counts are for an image of {}x{}, but it is {}x{} (width x height)", width, height, size.width,
            size.height);
    return runs_of_counts(counts, size);
  };
}

bool is_filled(const json& object, const char* member) { return object.contains(member) && !object[member].empty(); }

std::string id_in(const json& object, const char* member) { return label_key(text_of(object.at(member))); }

class CocoFile {
 public:
  CocoFile(const Tree& tree, fs::path file) : tree_(tree), file_(std::move(file)), path_(tree.label_root / file_) {}

  Reading read(const json& document, const ImageFinder& finder) {
    reading_ = {.description = "COCO in " + file_.native(), .selector = path_, .form = LabelForm::shapes};
    read_categories(document.at("categories"));
    for (const json& image : document.at("images")) {
      gather_problems(path_, reading_.findings, [&] { read_image(image, finder); });
    }
    int64_t number = 0;
    for (const json& annotation : document.at("annotations")) {
      const std::string origin = fmt::format(
          "{}, annotation {}", path_, annotation.contains("id") ? text_of(annotation["id"]) : fmt::to_string(number));
      gather_problems(origin, reading_.findings, [&] { read_annotation(annotation, origin); });
      ++number;
    }
    return std::move(reading_);
  }

 private:
  void read_categories(const json& categories) {
    std::multimap<double, std::string> by_id;
    for (const json& category : categories) {
      const std::string id = id_in(category, "id");
      const std::string name(trim(text_of(category.at("name"))));
      require(name_of_.emplace(id, name.empty() || name == "null" ? id : name).second, "two categories have the id {}",
              id);
      by_id.emplace(parse_number<int>(id).value_or(0), name_of_[id]);
    }
    for (auto& [id, name] : by_id) reading_.names.push_back(std::move(name));
  }

  void read_image(const json& image, const ImageFinder& finder) {
    const auto [slot, is_new] = entry_of_.emplace(id_in(image, "id"), std::nullopt);
    require(is_new, "two images have the id {}", slot->first);
    const fs::path name = finder.find(text_of(image.at("file_name")), file_);
    const auto [known, is_new_file] = entry_of_file_.emplace(name, reading_.entries.size());
    slot->second = known->second;
    if (!is_new_file) return;
    reading_.entries.push_back({.name = name,
                                .image = tree_.root / name,
                                .split = split_of_image(name, file_),
                                .size = size_in(image, "height", "width"),
                                .size_origin = path_});
  }

  void read_annotation(const json& annotation, const std::string& origin) {
    const auto entry = entry_of_.find(id_in(annotation, "image_id"));
    const auto name = name_of_.find(id_in(annotation, "category_id"));
    require(entry != entry_of_.end(), "no image has its image_id, {}", id_in(annotation, "image_id"));
    require(name != name_of_.end(), "no category has its category_id, {}", id_in(annotation, "category_id"));
    require(is_filled(annotation, "segmentation"),
            "it has no segmentation, and a box alone would count as background. Outline it, or remove it");
    const json& shape = annotation["segmentation"];
    Region region{name->second, origin, RunOrder::columns,
                  shape.is_object() ? read_counts(shape) : read_polygons(shape)};
    // An image that is missing has been reported already.
    if (entry->second) reading_.entries[*entry->second].regions.push_back(std::move(region));
  }

  const Tree& tree_;
  fs::path file_;
  fs::path path_;
  Reading reading_;
  std::map<std::string, std::string> name_of_;             // by category id
  std::map<std::string, std::optional<size_t>> entry_of_;  // by image id
  std::map<std::string, size_t> entry_of_file_;
};

/// Captions, keypoints, boxes and panoptic segments come in files of the same build.
bool has_instance_masks(const json& document) {
  const json& annotations = document.at("annotations");
  const auto has_mask = [](const json& a) { return is_filled(a, "segmentation") && !is_filled(a, "keypoints"); };
  return document.contains("images") && std::any_of(annotations.begin(), annotations.end(), has_mask);
}

}  // namespace

Readings read_coco(const Tree& tree, const DataOptions&) {
  Readings parts;
  Findings damage;
  std::optional<ImageFinder> finder;
  const auto read_part = [&](const fs::path& file, const json& document) {
    const bool is_all_clean =
        document.contains("images") && document.at("annotations").empty() && !split_of_label_file(file).empty();
    if (!tree.is_label_file && !has_instance_masks(document) && !is_all_clean) return;
    if (!finder) finder.emplace(tree.images);
    parts.push_back(CocoFile(tree, file).read(document, *finder));
  };
  const std::vector<fs::path> other_files = for_each_json(tree, "annotations", damage, read_part);
  if (parts.empty() && damage.problems.empty()) return {};
  report_damaged_json(other_files, damage);
  Readings readings = join_parts(std::move(parts));
  if (readings.empty()) readings.push_back({.description = "COCO", .form = LabelForm::shapes});
  for (Reading& reading : readings) reading.findings.append(damage);
  return readings;
}

}  // namespace kerf
