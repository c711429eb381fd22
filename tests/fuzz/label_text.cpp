// The parsers of label files' text: CSV, run lengths, COCO's counts, and the two ways to fill a polygon.

#include "kerf/base/error.h"
#include "kerf/data/csv.h"
#include "kerf/data/labels/shapes.h"

namespace {

constexpr kerf::Size kSize{13, 17};

void paint(const std::vector<kerf::Run>& runs) {
  paint_runs(runs, kerf::RunOrder::rows, kerf::Tensor::zeros({kSize.height, kSize.width, 1}, kerf::DType::u8), 0, 1);
}

std::vector<kerf::Point> corners_of(std::string_view text) {
  std::vector<kerf::Point> corners;
  for (size_t i = 1; i < text.size(); i += 2) corners.push_back({text[i - 1] / 3.0, text[i] / 3.0});
  return corners;
}

using Parser = void (*)(std::string_view);
constexpr Parser kParsers[] = {
    [](std::string_view text) { kerf::parse_csv(text); },
    [](std::string_view text) { paint(kerf::parse_runs(text)); },
    [](std::string_view text) { paint(kerf::runs_of_counts(kerf::unpack_counts(text), kSize)); },
    [](std::string_view text) { paint(kerf::fill_coco_polygon(corners_of(text), kSize)); },
    [](std::string_view text) { paint(kerf::fill_labelme_polygon(corners_of(text), kSize)); },
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  if (count == 0) return 0;
  try {
    kParsers[bytes[0] % std::size(kParsers)]({reinterpret_cast<const char*>(bytes) + 1, count - 1});
  } catch (const kerf::Error&) {
    return 0;  // a refusal is the one way in which it may fail
  }
  return 0;
}
