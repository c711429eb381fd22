// A 3x3 convolution as 36 matrix products, between transformed patches and transformed filters. The filters are
// transformed in every call: reading them at four times their size from memory would take about as long.
#include <algorithm>
#include <optional>

#include "kerf/base/parallel.h"
#include "kerf/kernels/conv/cpu/passes.h"
#include "kerf/kernels/conv/cpu/winograd_tiles.h"
#include "kerf/kernels/matrix/product.h"

namespace kerf::kernels {
namespace winograd {
namespace {

// The transformed filters of one panel's worth of the target's channels: a panel for each place.
class FilterPanels {
 public:
  template <class T>
  FilterPanels(const Filtering& filtering, const TapMatrices<T>& weights, Stretch channels)
      : channels_(channels), panels_(kPlaces, filtering.source.nhwc().c * channels.count) {
    for (const Stretch depth : cut_evenly(filtering.source.nhwc().c, kTermsAtOnce / channels.count, kPack)) {
      alignas(64) TapPanels taps;
      for (int tap = 0; tap < kTaps * kTaps; ++tap) {
        if (filtering.is_forward) {
          transpose_to_panel<float>(weights[tap].rows(channels).only_columns(depth), taps[tap]);
        } else {
          const RowMatrixOf<T> turned = weights[kTaps * kTaps - 1 - tap];
          copy_terms<float>(turned.rows(depth).only_columns(channels), taps[tap], channels.count);
        }
      }
      transform_taps(taps, depth);
    }
  }

  Stretch channels() const { return channels_; }
  /// The panel of a place, from one of the source's channels on.
  float* at(int place, int depth) const { return panels_.view()[place] + depth * channels_.count; }

 private:
  static constexpr int kTermsAtOnce = 2048;
  using TapPanels = float[kTaps * kTaps][kTermsAtOnce + 16];  // an odd number of cache lines each

  void transform_taps(const TapPanels& taps, Stretch depth) {
    float* const first = at(0, depth.first);
    on_widest_lanes([&]<int Widest>() {
      each_vector<Widest>(depth.count * channels_.count, [&]<int Count>(int term) {
        transform<kOfFilter>([&](int row, int column) { return load_lanes<Count>(&taps[row * kTaps + column][term]); },
                             PlaceVectors<Count>{first + term, panels_.pitch()});
      });
    });
  }

  Stretch channels_;
  ScratchMatrix panels_;
};

// The transformed patches of some tiles.
struct PatchBlock {
  PatchBlock(const Filtering& filtering, const Tiles& all, Stretch some)
      : tiles(some), places(some.count, filtering.source.nhwc().c) {
    transform_patches(all, {filtering.source, some, {0, filtering.source.nhwc().c}}, places);
  }

  Stretch tiles;
  PlaceMatrices places;
};

template <class T>
void store_tiles(const Filtering& filtering, const Tiles& tiles, const MapPart& part, const PlaceMatrices& products) {
  const TargetWriter<T> writer(filtering);
  const Nhwc shape = part.map.nhwc();
  const Size spacing = tiles.spacing();
  on_widest_lanes([&, writer, shape, spacing]<int Widest>() {
    for (int tile = 0; tile < part.tiles.count; ++tile) {
      const Tiles::Corner corner = tiles.tile(part.tiles.first + tile);
      const int rows = std::min(kTile, ceil_div(shape.h - corner.y, spacing.height));
      const int columns = std::min(kTile, ceil_div(shape.w - corner.x, spacing.width));
      each_vector<Widest>(part.channels.count, [&]<int Count>(int first) {
        alignas(64) float results[kTile][kTile][Count];
        transform<kToResults>(products.vectors<Count>(tile, first), [&](int row, int column, const Lanes<Count>& sum) {
          store_lanes<Count>(results[row][column], sum * kUnscale);
        });
        const int channel = part.channels.first + first;
        for (int row = 0; row < rows; ++row) {
          int64_t at = shape.offset(corner.image, corner.y + row * spacing.height, corner.x) + channel;
          for (int column = 0; column < columns; ++column, at += spacing.width * shape.c) {
            writer.template write<Count>(results[row][column], at, channel);
          }
        }
      });
    }
  });
}

void filter_tiles(const Filtering& filtering, const Tiles& tiles, const PatchBlock& patches,
                  const FilterPanels& filters) {
  const int count = patches.tiles.count;
  const PlaceMatrices products(count, filters.channels().count);
  const std::vector<Stretch> depths = cut_evenly(filtering.source.nhwc().c, kPanelDepth, kPack);
  for (int place = 0; place < kPlaces; ++place) {
    for (const Stretch depth : depths) {
      multiply_by_panel(patches.places.at(place, count).only_columns(depth), filters.at(place, depth.first),
                        {products.at(place, count), /*accumulate=*/depth.first > 0});
    }
  }
  dispatch_float(filtering.target.dtype(), [&]<class T>() {
    store_tiles<T>(filtering, tiles, {filtering.target, patches.tiles, filters.channels()}, products);
  });
}

// Calls meet(kept, passing) for all pairs. The kept ones are made first, and each passing one by the task that uses it.
template <class MakeKept, class MakePassing, class Meet>
void meet_all(const std::vector<Stretch>& kept_parts, MakeKept make_kept, const std::vector<Stretch>& passing_parts,
              MakePassing make_passing, Meet meet) {
  std::vector<std::optional<std::invoke_result_t<MakeKept, Stretch>>> kept(kept_parts.size());
  parallel_tasks(std::ssize(kept), [&](int64_t index) { kept[index] = make_kept(kept_parts[index]); });
  parallel_tasks(std::ssize(passing_parts), [&](int64_t index) {
    const auto passing = make_passing(passing_parts[index]);
    for (const auto& one : kept) meet(*one, passing);
  });
}

void store_gradient(const GradientShare& share, const PlaceMatrices& sums) {
  on_widest_lanes([&]<int Widest>() {
    for (int filter = 0; filter < share.filters.count; ++filter) {
      float* taps[kTaps * kTaps];
      for (int tap = 0; tap < kTaps * kTaps; ++tap) taps[tap] = share.of_tap(tap)[filter];
      each_vector<Widest>(share.channels.count, [&]<int Count>(int channel) {
        const auto write = [&](int row, int column, const Lanes<Count>& sum) {
          store_lanes<Count>(taps[row * kTaps + column] + channel, sum * kUnscale);
        };
        transform<kToFilterGradient>(sums.vectors<Count>(filter, channel), write);
      });
    }
  });
}

// Of an axis's pairs of an output and a tap, how many lie inside the input.
int64_t links_along(const ConvAxis& axis) {
  int64_t links = 0;
  for (int tap = 0; tap < axis.taps; ++tap) {
    const int offset = tap * axis.dilation - axis.pad;
    links += std::max(std::min(axis.outputs(), axis.size - offset) - std::max(-offset, 0), 0);
  }
  return links;
}

}  // namespace
}  // namespace winograd

void filter_by_winograd(const Filtering& filtering) {
  using namespace winograd;
  constexpr int kMostKeptTiles = 160;
  const Tiles tiles(filtering.shape, filtering.is_forward);
  const std::vector<Stretch> panels = cut_into_panels(filtering.target.nhwc().c);
  const auto filters_of = [&](Stretch channels) {
    return dispatch_float(filtering.weights.dtype(), [&]<class T>() {
      return FilterPanels(filtering, TapMatrices(filtering.weights.data<T>(), filtering.shape.weights()), channels);
    });
  };
  const auto patches_of = [&](Stretch some) { return PatchBlock(filtering, tiles, some); };
  const auto filter = [&](const FilterPanels& filters, const PatchBlock& patches) {
    filter_tiles(filtering, tiles, patches, filters);
  };

  // The smaller of the two operands is kept whole, and the other passes through the cache.
  const int tiles_at_once = (filtering.source.nhwc().c <= 64 ? 2 : 4) * kStripRows;
  if (tiles.count() <= std::min(filtering.target.nhwc().c, kMostKeptTiles)) {
    meet_all(cut_evenly(tiles.count(), tiles_at_once, kStripRows), patches_of, panels, filters_of,
             [&](const PatchBlock& patches, const FilterPanels& filters) { filter(filters, patches); });
  } else {
    meet_all(panels, filters_of, cut_for_threads(tiles.count(), tiles_at_once, kStripRows), patches_of, filter);
  }
}

void weight_gradient_by_winograd(const ConvShape& shape, const ConvTensors& tensors) {
  using namespace winograd;
  constexpr int kTilesAtOnce = 64;
  const Tiles tiles(shape, /*is_forward=*/true);
  const ShareSizes sizes{
      .items = tiles.count(), .fewest_items = 2 * kTilesAtOnce, .most_filters = 128, .most_channels = 128};
  sum_gradient_shares(tensors.weights.view(shape.weights()), sizes, [&](const GradientShare& share) {
    const PlaceMatrices patches(kTilesAtOnce, share.channels.count);
    const PlaceMatrices gradients(kTilesAtOnce, share.filters.count);
    const PlaceMatrices sums(share.filters.count, share.channels.count);
    for (const Stretch part : cut_evenly(share.items.count, kTilesAtOnce)) {
      const Stretch some{share.items.first + part.first, part.count};
      transform_patches(tiles, {tensors.x.view(shape.input()), some, share.channels}, patches);
      transform_result_gradients(tiles, {tensors.y.view(shape.output()), some, share.filters}, gradients);
      for (int place = 0; place < kPlaces; ++place) {
        multiply_transposed_by(gradients.at(place, some.count), patches.at(place, some.count),
                               {sums.at(place, share.filters.count), /*accumulate=*/part.first > 0});
      }
    }
    store_gradient(share, sums);
  });
}

bool winograd_pays(const ConvProblem& problem) {
  using namespace winograd;
  const ConvShape& shape = problem.shape;
  const auto suits = [](const ConvAxis& axis) { return axis.taps == kTaps && axis.stride == 1; };
  constexpr int64_t kMostPairs = 1 << 20;  // whose transformed filters take 144 MiB
  const int64_t pairs = int64_t{shape.channels} * shape.filters;
  if (!suits(shape.y) || !suits(shape.x) || pairs > kMostPairs) return false;

  // In the time of one product.
  constexpr int64_t kToTransformAChannel = 300;
  constexpr int64_t kToTransformAFilter = 300;
  const int64_t per_tile = kPlaces * pairs + kToTransformAChannel * (shape.channels + shape.filters);
  const int64_t transformed = Tiles(shape, /*is_forward=*/true).count() * per_tile + kToTransformAFilter * pairs;
  const int64_t direct = shape.batch * links_along(shape.y) * links_along(shape.x) * pairs;
  // The transformed values need f32, while the other way multiplies bf16 in pairs.
  return transformed < (problem.dtype == DType::bf16 && cpu_multiplies_bf16() ? direct * 2 / 3 : direct);
}

}  // namespace kerf::kernels
