#include "kerf/data/profile.h"

#include <algorithm>
#include <set>

#include "kerf/base/median.h"
#include "kerf/base/parallel.h"
#include "kerf/base/spaced.h"
#include "kerf/data/rare_spots.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

constexpr int kMasksPerClass = 16;
constexpr int kFewestMasksForASide = 6;
constexpr double kAgreementOnASide = 0.9;
constexpr double kLeastOffCentre = 0.05;

/// One class in one mask.
struct Figure {
  double area = 0;
  double outline = 0;  ///< the edges between its pixels and others
  double y = 0;        ///< of its centre, from -0.5 at the top to 0.5 at the bottom
  double x = 0;

  double thickness() const { return 2 * area / std::max(outline, 1.0); }
};
using Figures = std::vector<Figure>;

Figures figures_in(const Tensor& mask, int classes, bool multilabel) {
  const Nhwc shape = mask.nhwc();
  const int64_t row = int64_t{shape.w} * shape.c;
  const uint8_t* at = mask.data<uint8_t>();
  Figures figures(classes);
  for (int y = 0; y < shape.h; ++y) {
    for (int x = 0; x < shape.w; ++x) {
      for (int plane = 0; plane < shape.c; ++plane, ++at) {
        if (*at == kVoid || (multilabel && *at == 0)) continue;
        const auto differs = [&](bool is_inside, int64_t offset) { return is_inside && at[offset] != *at ? 1 : 0; };
        Figure& figure = figures[multilabel ? plane : *at];
        figure.area += 1;
        figure.outline += differs(y > 0, -row) + differs(y + 1 < shape.h, row);
        figure.outline += differs(x > 0, -shape.c) + differs(x + 1 < shape.w, shape.c);
        figure.y += y;
        figure.x += x;
      }
    }
  }
  for (Figure& figure : figures) {
    if (figure.area == 0) continue;
    figure.y = (figure.y / figure.area + 0.5) / shape.h - 0.5;
    figure.x = (figure.x / figure.area + 0.5) / shape.w - 0.5;
  }
  return figures;
}

std::vector<int> some_of_each_class(const Examples& examples, int classes) {
  std::set<int> chosen;
  for (int label = 0; label < classes; ++label) {
    for (const int example : evenly_spaced(examples.holding(label), kMasksPerClass)) chosen.insert(example);
  }
  return {chosen.begin(), chosen.end()};
}

/// For each class that occurs, its figures in some of the masks.
std::vector<Figures> sample_figures(const Examples& examples) {
  const auto classes = static_cast<int>(examples.class_pixels.front().size());
  const std::vector<int> chosen = some_of_each_class(examples, classes);
  std::vector<Figures> by_mask(chosen.size());
  parallel_tasks(std::ssize(chosen), [&](int64_t at) {
    by_mask[at] = figures_in(examples.mask(chosen[at]), classes, examples.multilabel);
  });
  std::vector<Figures> by_class(classes);
  for (const Figures& figures : by_mask) {
    for (int label = 0; label < classes; ++label) {
      if (figures[label].area > 0) by_class[label].push_back(figures[label]);
    }
  }
  std::erase_if(by_class, [](const Figures& figures) { return figures.empty(); });
  return by_class;
}

// The lower quartile: a class may be a hairline in some images and a blot in the others.
double thickness_of(Figures figures) {
  std::ranges::sort(figures, {}, &Figure::thickness);
  return figures[figures.size() / 4].thickness();
}

/// -1 or 1 if the class keeps to that side of the axis, or else 0.
int side_of(const Figures& figures, double Figure::* axis) {
  if (figures.size() < kFewestMasksForASide) return 0;
  for (const int side : {-1, 1}) {
    const auto is_there = [&](const Figure& figure) { return side * figure.*axis > kLeastOffCentre; };
    if (std::ranges::count_if(figures, is_there) >= kAgreementOnASide * figures.size()) return side;
  }
  return 0;
}

double mean_area(const Figures& figures) {
  double sum = 0;
  for (const Figure& figure : figures) sum += figure.area;
  return sum / figures.size();
}

bool are_left_and_right(const Figures& left, const Figures& right) {
  const double ratio = mean_area(left) / mean_area(right);
  return ratio > 0.5 && ratio < 2 && side_of(left, &Figure::x) < 0 && side_of(right, &Figure::x) > 0;
}

Size median_size(const std::vector<Size>& sizes) {
  std::vector<int> heights;
  std::vector<int> widths;
  for (const Size size : sizes) {
    heights.push_back(size.height);
    widths.push_back(size.width);
  }
  return {median(heights), median(widths)};
}

}  // namespace

DataProfile profile_of(const Examples& examples, const std::vector<double>& channel_means) {
  DataProfile profile{.images = examples.count(),
                      .typical_size = median_size(examples.sizes),
                      .is_color = std::ranges::min(channel_means) != std::ranges::max(channel_means),
                      .has_rare_class = !rare_classes(examples).empty()};
  const std::vector<Figures> classes = sample_figures(examples);
  profile.classes = static_cast<int>(classes.size());
  for (const Figures& figures : classes) {
    profile.thickness = std::min(profile.thickness, thickness_of(figures));
    profile.has_up_and_down |= side_of(figures, &Figure::y) != 0;
    for (const Figures& other : classes) profile.has_left_and_right |= are_left_and_right(figures, other);
  }
  return profile;
}

}  // namespace kerf
