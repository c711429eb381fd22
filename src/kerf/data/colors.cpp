#include "kerf/data/colors.h"

#include <algorithm>
#include <cmath>

#include "kerf/base/text.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

/// Hues a golden angle apart, so that neighbouring classes differ, at three levels of brightness. Whole numbers keep
/// it the same on every machine.
Color color_of_class(int index) {
  constexpr int kSextant = 256;
  constexpr int kTurn = 6 * kSextant;
  constexpr int kGoldenAngle = 587;
  const int hue = (index - 1) * kGoldenAngle % kTurn;
  const int brightest = 245 - 45 * ((index - 1) / 5 % 3);
  const int darkest = 30 + index / 8;
  const auto channel = [&](int peak) {
    const int distance = std::abs((hue - peak + kTurn + kTurn / 2) % kTurn - kTurn / 2);
    const int strength = std::clamp(2 * kSextant - distance, 0, kSextant);
    return static_cast<uint8_t>(darkest + (brightest - darkest) * strength / kSextant);
  };
  return {channel(0), channel(2 * kSextant), channel(4 * kSextant)};
}

std::optional<Color> parse_hexadecimal(std::string_view digits) {
  uint32_t packed = 0;
  if (digits.size() != 6 || std::from_chars(digits.begin(), digits.end(), packed, 16).ptr != digits.end()) return {};
  return Color{static_cast<uint8_t>(packed >> 16), static_cast<uint8_t>(packed >> 8), static_cast<uint8_t>(packed)};
}

}  // namespace

std::span<const Color> class_colors() {
  static const std::array<Color, 256> all_colors = [] {
    std::array<Color, 256> colors{};
    for (int index = 1; index < kVoid; ++index) colors[index] = color_of_class(index);
    colors[kVoid] = {255, 255, 255};
    return colors;
  }();
  return all_colors;
}

std::optional<Color> parse_color(std::string_view text) {
  text = trim(text);
  if (text.starts_with('#')) return parse_hexadecimal(text.substr(1));
  std::vector<std::string> parts = split(text, ' ');
  std::erase(parts, "");
  if (parts.size() != 3) return parse_hexadecimal(text);
  Color color{};
  for (int channel = 0; channel < 3; ++channel) {
    const std::optional<uint8_t> level = parse_number<uint8_t>(parts[channel]);
    if (!level) return {};
    color[channel] = *level;
  }
  return color;
}

std::string color_text(Color color) { return fmt::format("#{:02X}{:02X}{:02X}", color[0], color[1], color[2]); }

}  // namespace kerf
