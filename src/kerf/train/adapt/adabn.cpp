#include "kerf/train/adapt/adabn.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "kerf/base/log.h"
#include "kerf/eval/ensemble.h"

namespace kerf {
namespace {

constexpr int64_t kMostPixelsInAPass = 1 << 21;

/// What goes through the network at once: whole images that it sees at one size, or one tile of one image.
struct Showing {
  std::vector<int> images;
  std::optional<std::pair<TileSpan, TileSpan>> tile;
};

/// In a random order too, or the deeper layers would be measured with the statistics of the image's top.
void add_tiles(std::vector<Showing>& showings, int image, Size size, Tiling tiling, Random random) {
  const size_t first = showings.size();
  for (const TileSpan& rows : tile_spans(size.height, tiling.side, tiling.shrink)) {
    for (const TileSpan& columns : tile_spans(size.width, tiling.side, tiling.shrink)) {
      showings.push_back({{image}, std::pair(rows, columns)});
    }
  }
  std::span tiles = std::span(showings).subspan(first);
  random.shuffle(tiles);
}

/// In a random order, as neighbouring files are often frames of one scene.
std::vector<Showing> plan_showings(const Model& model, const UnlabeledImages& images, const AdaBnOptions& options) {
  std::vector<int> order(images.size());
  std::iota(order.begin(), order.end(), 0);
  Random random = Random(options.seed).fork("adabn");
  random.shuffle(order);

  const Predictor predictor = predictor_of(model);
  std::vector<Showing> showings;
  std::map<std::pair<int, int>, size_t> unfilled;  // by size
  for (const int image : order) {
    const Size size = images.samples()[image].size;
    if (const std::optional<Tiling> tiling = predictor.tiling_for(size)) {
      add_tiles(showings, image, size, *tiling, random.fork(image));
      continue;
    }
    const Size seen = model.spec().input_size(size);
    const auto [place, is_new] = unfilled.try_emplace({seen.height, seen.width}, showings.size());
    if (is_new) showings.emplace_back();
    std::vector<int>& batch = showings[place->second].images;
    batch.push_back(image);
    if (std::ssize(batch) >= std::min<int64_t>(options.batch, kMostPixelsInAPass / seen.area())) unfilled.erase(place);
  }
  return showings;
}

}  // namespace

void adapt_statistics(const Model& model, const UnlabeledImages& images, const AdaBnOptions& options) {
  const std::vector<Showing> showings = plan_showings(model, images, options);
  Progress progress("measuring", std::ssize(showings), "batches");
  std::vector<Tensor> decoded;
  const auto input_of = [&](int64_t index) {
    const Showing& showing = showings[index];
    if (index == 0 || showing.images != showings[index - 1].images) decoded = images.images(showing.images);
    std::vector<Tensor> pictures = decoded;
    if (showing.tile) pictures = {cut_tile(decoded.front(), showing.tile->first, showing.tile->second)};
    progress.advance();
    const Size seen = model.spec().input_size(pictures.front().nhwc().size());
    return kernels::cut_windows(stretched_input(model, pictures, seen), model.spec().windows_over(seen));
  };
  recompute_statistics(model, std::ssize(showings), input_of, options.averaging);
}

}  // namespace kerf
