#include "bench/rows.h"

#include <fmt/core.h>

namespace kerf::bench {

Nhwc Sizes::map(BatchSize usual, int shrink, int channels) const {
  const Size whole = image.value_or(usual.image);
  return {batch.value_or(usual.images), ceil_div(whole.height, shrink), ceil_div(whole.width, shrink), channels};
}

Row map_row(std::string_view name, Nhwc size, double pixel_bytes, std::function<Trial()> prepare) {
  return {.name = fmt::format("{}/{}x{}x{}x{}", name, size.n, size.h, size.w, size.c),
          .work = {.bytes = size.pixels() * pixel_bytes},
          .prepare = std::move(prepare)};
}

}  // namespace kerf::bench
