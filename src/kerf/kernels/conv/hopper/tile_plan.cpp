#include "kerf/kernels/conv/hopper/tile_plan.h"

#include <algorithm>
#include <bit>
#include <map>

#include "kerf/kernels/conv/hopper/schedule.h"

namespace kerf::kernels::hopper {
namespace {

int floor_log2(unsigned value) { return std::bit_width(value) - 1; }

// Both passes in one form: tap t adds source pixel i * step + shift(t) to result pixel i * period + phase(t).
struct Axis {
  ConvAxis conv;
  bool backward;

  int step() const { return backward ? 1 : conv.stride; }
  int period() const { return backward ? conv.stride : 1; }
  int displacement(int tap) const { return tap * conv.dilation - conv.pad; }
  int phase(int tap) const { return (displacement(tap) % period() + period()) % period(); }
  int shift(int tap) const { return backward ? (phase(tap) - displacement(tap)) / period() : displacement(tap); }

  // How many steps a tap starts after the one that starts first.
  int lead(int tap) const { return (shift(tap) - std::min(shift(0), shift(conv.taps - 1))) / step(); }
  int halo() const { return std::max(lead(0), lead(conv.taps - 1)); }

  // Whether any of `count` pixels, a step apart from `first` on, may lie inside the source.
  bool overlaps_source(int first, int count) const {
    return first < (backward ? conv.outputs() : conv.size) && first + (count - 1) * step() >= 0;
  }
};

// One way to cut a problem into tiles.
class Candidate {
 public:
  Candidate(const ConvProblem& problem, TileVariant variant, Box tile, int multiprocessors)
      : y_{problem.shape.y, problem.pass == ConvPass::input_gradient}, x_{problem.shape.x, y_.backward} {
    plan.variant = variant;
    plan.tile = tile;
    plan.source = y_.backward ? problem.shape.output() : problem.shape.input();
    plan.geometry.result = y_.backward ? problem.shape.input() : problem.shape.output();
    plan.period = y_.period();
    size_patches();
    list_patches();
    for (int phase = 0; phase < plan.period * plan.period; ++phase) list_tiles(phase);
    schedule_tiles(multiprocessors);
  }

  TilePlan plan;
  std::vector<Tile> tiles;

 private:
  // A halo needs columns of one row group, so that a tap's groups lie evenly apart, and room for two patches.
  void size_patches() {
    const Box tile = plan.tile;
    const int room = plan.variant.patch_ring_bytes();
    const int halo = std::max(y_.halo(), x_.halo());
    const int64_t bytes_with_halo = int64_t{kRowBytes} * tile.images * (tile.height + halo) * (tile.width + halo);

    TileGeometry& geometry = plan.geometry;
    geometry.halo = tile.column() == 8 && 2 * bytes_with_halo <= room ? halo : 0;
    plan.patch = {tile.images, tile.height + geometry.halo, tile.width + geometry.halo};
    geometry.chunks = ceil_div(plan.source.c, kChunk);
    geometry.step = y_.step();
    geometry.log_images = floor_log2(tile.images);
    geometry.log_column = floor_log2(tile.column());
    geometry.patch_bytes = plan.patch.bytes();
    geometry.column_bytes = geometry.halo > 0 ? plan.patch.column() * kRowBytes : kRowGroupBytes;
    const bool one_patch_serves_all = geometry.halo > 0 && y_.conv.stride == 1;
    geometry.log_patch_slots = std::min(floor_log2(room / geometry.patch_bytes), one_patch_serves_all ? 1 : 3);
  }

  // Taps of one phase share a patch if they start a whole number of steps apart within its halo.
  void list_patches() {
    TileGeometry& geometry = plan.geometry;
    std::map<std::array<int, 3>, std::vector<Tap>> served;  // by phase and origin
    for (int index = 0; index < y_.conv.taps * x_.conv.taps; ++index) {
      const int tap_y = index / x_.conv.taps;
      const int tap_x = index % x_.conv.taps;
      const int down = geometry.halo > 0 ? y_.lead(tap_y) : 0;
      const int across = geometry.halo > 0 ? x_.lead(tap_x) : 0;
      const int phase = y_.phase(tap_y) * plan.period + x_.phase(tap_x);
      const uint32_t rows_before = (across * plan.patch.height + down) * plan.patch.images;
      served[{phase, y_.shift(tap_y) - down * geometry.step, x_.shift(tap_x) - across * geometry.step}].push_back(
          {.offset = rows_before * kRowBytes / 16, .index = index});
    }
    int16_t listed = 0;
    for (const auto& [key, taps] : served) {
      const auto [phase, dy, dx] = key;
      Patch& patch = geometry.patches[patch_phases_.size()];
      patch = {.dy = static_cast<int16_t>(dy), .dx = static_cast<int16_t>(dx), .first_tap = listed};
      for (const Tap& tap : taps) geometry.taps[listed++] = tap;
      patch.end_tap = listed;
      patch_phases_.push_back(phase);
    }
  }

  void list_tiles(int phase) {
    const Nhwc result = plan.geometry.result;
    for (int image = 0; image < result.n; image += plan.tile.images) {
      for (int y = 0; y * plan.period + phase / plan.period < result.h; y += plan.tile.height) {
        for (int x = 0; x * plan.period + phase % plan.period < result.w; x += plan.tile.width) {
          Tile tile{.image = static_cast<int16_t>(image),
                    .y = static_cast<int16_t>(y),
                    .x = static_cast<int16_t>(x),
                    .phase = phase,
                    .row = plan.rows++};
          find_patches(tile);
          for (int channel = 0; channel < result.c; channel += plan.variant.channels()) {
            tile.channel = static_cast<int16_t>(channel);
            tiles.push_back(tile);
          }
        }
      }
    }
  }

  void find_patches(Tile& tile) const {
    const TileGeometry& geometry = plan.geometry;
    for (int i = 0; i < std::ssize(patch_phases_); ++i) {
      const Patch& patch = geometry.patches[i];
      if (patch_phases_[i] == tile.phase && y_.overlaps_source(tile.y * geometry.step + patch.dy, plan.patch.height) &&
          x_.overlaps_source(tile.x * geometry.step + patch.dx, plan.patch.width)) {
        tile.patches |= uint64_t{1} << i;
        tile.taps += patch.end_tap - patch.first_tap;
      }
    }
  }

  // The tensor cores, the L2 cache or the loads' latency set a tile's time. The constants are fitted to an H100.
  double estimate_clocks(const Tile& tile) const {
    constexpr double kL2BytesPerClock = 50;
    constexpr double kLoadLatency = 1600;
    constexpr double kBytesPerStolenClock = 400;  // arriving bytes compete with the products for shared memory
    constexpr double kOverhead = 200;
    const TileGeometry& geometry = plan.geometry;
    const TileVariant variant = plan.variant;
    const double loads = std::popcount(tile.patches);
    const double bytes = tile.taps * variant.groups * kSquareBytes + loads * geometry.patch_bytes;
    const double products = tile.taps * variant.groups * 2 * variant.pixels;
    const double waiting = loads * kLoadLatency / ((1 << geometry.log_patch_slots) - 1);
    const double per_chunk = std::max({products, bytes / kL2BytesPerClock, waiting}) + bytes / kBytesPerStolenClock;
    const double storing = 6 * variant.groups * variant.pixels;
    const double unhidden_storing = variant.groups == 1 ? 0 : storing / 3;
    return std::max(geometry.chunks * per_chunk, storing) + kOverhead + unhidden_storing;
  }

  void schedule_tiles(int multiprocessors) {
    std::vector<double> clocks(tiles.size());
    std::ranges::transform(tiles, clocks.begin(), [&](const Tile& tile) { return estimate_clocks(tile); });
    const Schedule schedule(clocks, multiprocessors);
    const std::vector<Tile> unordered = tiles;
    for (size_t place = 0; place < tiles.size(); ++place) {
      tiles[place] = unordered[schedule.order[place]];
      tiles[place].next = schedule.next[place];
    }
    const int last_store = 8 * plan.variant.groups * plan.variant.pixels;
    plan.clocks = schedule.clocks + last_store;
  }

  Axis y_;
  Axis x_;
  std::vector<int> patch_phases_;
};

}  // namespace

std::pair<TilePlan, std::vector<Tile>> plan_tiles(const ConvProblem& problem, std::span<const TileVariant> variants,
                                                  int multiprocessors) {
  std::pair<TilePlan, std::vector<Tile>> best;
  for (const TileVariant variant : variants) {
    for (const int column : {8, 16, 32}) {
      if (variant.piece_pixels() % column != 0) continue;
      for (int images = 1; images <= column && images < 2 * problem.shape.batch; images *= 2) {
        Candidate candidate(problem, variant, {images, column / images, variant.pixels / column}, multiprocessors);
        if (candidate.plan.clocks < best.first.clocks) best = {candidate.plan, std::move(candidate.tiles)};
      }
    }
  }
  return best;
}

}  // namespace kerf::kernels::hopper
