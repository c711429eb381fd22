// The chapters' pictures: square panels with captions, in rows.
#pragma once

#include <string>
#include <vector>

#include "kerf/data/image_file.h"

namespace kerf::guide {

/// One channel of one image.
struct Plane {
  Size size;
  std::vector<float> values;

  /// From the first image of an f32 feature map.
  static Plane of(const Tensor& map, int channel = 0);
  float at(int y, int x) const { return values[y * size.width + x]; }
  /// The largest magnitude.
  float peak() const;
  /// To whole numbers. A fast convolution may miss them by a rounding error.
  Plane rounded() const;
};

class Figure {
 public:
  /// `pixels` is u8 [H, W, 3], as eval/pictures.h draws them.
  void add_picture(const std::string& caption, const Tensor& pixels);
  /// White for 0, orange above it and blue below, with the full colour at `peak`.
  void add_heat(const std::string& caption, const Plane& plane, float peak);
  void add_heat(const std::string& caption, const Plane& plane) { add_heat(caption, plane, plane.peak()); }
  /// The same for a small plane, with each value written in its cell.
  void add_numbers(const std::string& caption, const Plane& plane);

  struct Bar {
    std::string name;
    double length = 0;
    Color color{};
  };
  /// It takes a row of its own. Each bar ends in its length and the unit.
  void add_bars(const std::vector<Bar>& bars, const std::string& unit);

  void end_row();
  bool is_empty() const { return shapes_.empty(); }
  std::string svg() const;

  static constexpr Color kOrange{230, 110, 20};
  static constexpr Color kBlue{47, 126, 216};

 private:
  void add_cells(Size size, const std::vector<Color>& colors, double side);
  void add_text(double x, double y, std::string_view anchor, std::string_view text);
  void end_panel(const std::string& caption, Size size, double side);

  static constexpr double kGap = 16;

  std::string shapes_;
  double left_ = kGap;  // of the next panel
  double top_ = kGap;
  double right_ = 0;  // of all so far
  double bottom_ = 0;
};

}  // namespace kerf::guide
