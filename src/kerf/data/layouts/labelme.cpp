// LabelMe: a JSON file of shapes for each image.
#include <algorithm>
#include <cmath>
#include <set>

#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <nlohmann/json.hpp>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/formats/formats.h"
#include "kerf/data/labels/shapes.h"
#include "kerf/data/layouts/label_json.h"
#include "kerf/data/layouts/names.h"

namespace kerf {
namespace {

using nlohmann::json;

constexpr double kPenRadius = 5;  // with which LabelMe's own export draws points and lines
constexpr std::string_view kBase64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";

std::vector<Run> fill_line(const std::vector<Point>& points, Size size) {
  std::vector<Run> runs;
  for (size_t i = 1; i < points.size(); ++i) {
    const Point from{std::trunc(points[i - 1].x), std::trunc(points[i - 1].y)};
    const Point to{std::trunc(points[i].x), std::trunc(points[i].y)};
    const double length = std::hypot(to.x - from.x, to.y - from.y);
    if (length == 0) continue;
    // The pen's width is even and includes the middle pixel, so one side is a pixel narrower.
    const auto beside = [&](double x_reach, double y_reach) {
      return Point{std::round((to.y - from.y) / length * x_reach), std::round((from.x - to.x) / length * y_reach)};
    };
    const Point left = beside(kPenRadius, kPenRadius - 1);
    const Point right = beside(1 - kPenRadius, -kPenRadius);
    const Point corners[] = {{from.x + left.x, from.y + left.y},
                             {to.x + left.x, to.y + left.y},
                             {to.x + right.x, to.y + right.y},
                             {from.x + right.x, from.y + right.y}};
    std::ranges::copy(fill_labelme_polygon(corners, size), std::back_inserter(runs));
  }
  return unite_runs(std::move(runs));
}

std::vector<Run> fill_shape(const std::string& type, const std::vector<Point>& points, Size size) {
  if (type == "line" || type == "linestrip") return fill_line(points, size);
  if (type == "point" && points.size() == 1) return fill_disc(points[0], kPenRadius, size);
  if (type == "circle" && points.size() == 2) {
    return fill_disc(points[0], std::hypot(points[1].x - points[0].x, points[1].y - points[0].y), size);
  }
  if (type == "rectangle" && points.size() == 2) {
    const Point corners[] = {points[0], {points[1].x, points[0].y}, points[1], {points[0].x, points[1].y}};
    return fill_labelme_polygon(corners, size);
  }
  require((type == "polygon" || type == "rectangle" || type == "oriented_rectangle") && points.size() >= 3,
          "cannot fill a '{}' of {}; expected a polygon, rectangle, circle, line, point or mask", type,
          count_of(std::ssize(points), "point"));
  return fill_labelme_polygon(points, size);
}

/// A `mask` shape's two points are the corners of a box, which a PNG in base 64 fills.
std::vector<Run> fill_mask(const std::string& encoded, const std::vector<Point>& box, Size size) {
  using namespace boost::archive::iterators;
  using Decoder = transform_width<binary_from_base64<std::string::const_iterator>, 8, 6>;
  require(box.size() == 2 && encoded.size() % 4 == 0 && encoded.find_first_not_of(kBase64) == std::string::npos,
          "expected a mask as two corners and a PNG in base 64");
  const Tensor bitmap = decode_png(std::string(Decoder(encoded.begin()), Decoder(encoded.end()))).pixels;
  require(bitmap.dtype() == DType::u8 && bitmap.nhwc().c == 1, "expected its mask as a grey PNG of 8 bits or fewer");
  return fill_box(box[0], box[1], bitmap, size);
}

Region read_shape(const json& shape, const std::string& origin) {
  std::vector<Point> points;
  for (const json& point : shape.at("points")) points.push_back({number_of(point.at(0)), number_of(point.at(1))});
  const bool has_type = shape.contains("shape_type") && !shape["shape_type"].is_null();
  const std::string type = has_type ? lowercase(text_of(shape["shape_type"])) : "polygon";
  const std::string label(trim(text_of(shape.at("label"))));
  require(!label.empty() && !shape["label"].is_null(), "a shape has no label");
  if (type == "mask") {
    const auto runs = [encoded = text_of(shape.at("mask")), points](Size size) {
      return fill_mask(encoded, points, size);
    };
    return {label, origin, RunOrder::rows, runs};
  }
  return {label, origin, RunOrder::rows, [type, points](Size size) { return fill_shape(type, points, size); }};
}

/// The image beside the file, with its name, comes first: files are renamed in pairs, and `imagePath` goes stale.
fs::path find_image(const fs::path& file, const json& document, const ImageFinder& finder) {
  const std::string named = document.contains("imagePath") ? text_of(document["imagePath"]) : file.stem().native();
  const fs::path twin = file.parent_path() / file.stem();
  std::vector<fs::path> beside = finder.matches(twin.native() + fs::path(named).extension().native(), {});
  std::erase_if(beside, [&](const fs::path& image) { return image.parent_path() != file.parent_path(); });
  return beside.size() == 1 ? beside.front() : finder.find(named, file);
}

}  // namespace

Readings read_labelme(const Tree& tree, const DataOptions&) {
  Reading reading{.description = "LabelMe", .form = LabelForm::shapes};
  std::optional<ImageFinder> finder;
  std::set<fs::path> labelled;
  const auto read_drawing = [&](const fs::path& file, const json& document) {
    if (!finder) finder.emplace(tree.images);
    const fs::path image = find_image(file, document, *finder);
    require(labelled.insert(image).second, "another file labels {} too. Keep one", image);
    Entry entry{.name = image,
                .image = tree.root / image,
                .split = split_of_folders(image),
                .size = size_in(document, "imageHeight", "imageWidth"),
                .size_origin = tree.label_root / file};
    for (const json& shape : document["shapes"]) {
      entry.regions.push_back(
          read_shape(shape, fmt::format("{}, shape {}", entry.size_origin, entry.regions.size() + 1)));
    }
    reading.entries.push_back(std::move(entry));
  };
  const std::vector<fs::path> other_files = for_each_json(tree, "shapes", reading.findings, read_drawing);
  if (reading.entries.empty() && reading.findings.problems.empty()) return {};
  report_damaged_json(other_files, reading.findings);
  if (tree.is_label_file) return {std::move(reading)};

  // LabelMe saves no file for an image in which nothing was drawn, so that one may be clean, or not done yet.
  std::set<fs::path> folders;
  for (const fs::path& image : labelled) folders.insert(image.parent_path());
  for (const fs::path& image : tree.images) {
    if (labelled.contains(image) || !folders.contains(image.parent_path())) continue;
    reading.entries.push_back({.name = image,
                               .image = tree.root / image,
                               .split = split_of_folders(image),
                               .missing_mask = image.stem().native() + ".json"});
  }
  return {std::move(reading)};
}

}  // namespace kerf
