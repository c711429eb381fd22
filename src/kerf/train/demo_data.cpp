#include "kerf/train/demo_data.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kerf/base/parallel.h"
#include "kerf/data/image_file.h"

namespace kerf {
namespace {

enum Class : uint8_t { steel, scratch, pit };

// A line with round ends. A pit is one without length.
struct Defect {
  Class kind;
  float y;
  float x;
  float angle;
  float half_length;
  float radius;
  float shade;

  static Defect draw(Class kind, Size size, Random& random) {
    const bool is_scratch = kind == scratch;
    return {.kind = kind,
            .y = random.uniform(0, static_cast<float>(size.height)),
            .x = random.uniform(0, static_cast<float>(size.width)),
            .angle = random.uniform(0, std::numbers::pi_v<float>),
            .half_length = is_scratch ? random.uniform(8, 24) : 0,
            .radius = is_scratch ? random.uniform(1.2f, 2) : random.uniform(3, 7),
            .shade = is_scratch ? random.uniform(30, 70) : random.uniform(-70, -30)};
  }

  /// From 1 within the defect to 0 outside, over a pixel.
  float coverage(int row, int column) const {
    const float down = static_cast<float>(row) - y;
    const float across = static_cast<float>(column) - x;
    const float along = std::abs(down * std::sin(angle) + across * std::cos(angle));
    const float aside = down * std::cos(angle) - across * std::sin(angle);
    return std::clamp(radius + 0.5f - std::hypot(std::max(along - half_length, 0.f), aside), 0.f, 1.f);
  }
};

}  // namespace

DemoExample draw_demo_example(Size size, Random random) {
  std::vector<Defect> defects;
  for (const Class kind : {pit, scratch}) {
    for (int count = random.below(3); count > 0; --count) defects.push_back(Defect::draw(kind, size, random));
  }
  const float light = random.uniform(100, 150);
  const float slope = random.uniform(-0.4f, 0.4f);
  std::vector<uint8_t> image;
  std::vector<uint8_t> mask;
  for (int row = 0; row < size.height; ++row) {
    const float brush_mark = 7 * random.normal();
    for (int column = 0; column < size.width; ++column) {
      float grey = light + slope * static_cast<float>(column) + brush_mark + 6 * random.normal();
      Class label = steel;
      for (const Defect& defect : defects) {
        const float coverage = defect.coverage(row, column);
        grey += coverage * defect.shade;
        if (coverage >= 0.5f) label = defect.kind;
      }
      image.push_back(static_cast<uint8_t>(std::clamp(grey, 0.f, 255.f)));
      mask.push_back(label);
    }
  }
  const Shape shape{size.height, size.width, 1};
  return {Tensor::from(image, shape), Tensor::from(mask, shape)};
}

void write_demo_data(const fs::path& folder, const DemoData& wanted) {
  const auto write_split = [&](std::string_view split, int count) {
    parallel_tasks(count, [&](int64_t index) {
      const DemoExample example = draw_demo_example(wanted.size, Random(0).fork(split).fork(index));
      const std::string name = fmt::format("{:03}.png", index);
      write_file(folder / split / "images" / name, encode_png(example.image));
      write_file(folder / split / "masks" / name, encode_png(example.mask));
    });
  };
  write_split("train", wanted.train);
  write_split("val", wanted.val);
  write_split("test", wanted.test);
}

}  // namespace kerf
