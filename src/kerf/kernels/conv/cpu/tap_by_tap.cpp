// A convolution as one matrix product for each tap, between the pixels that the tap joins. They are listed by their
// addresses, so nothing is copied or padded, and a tap that lies in the padding costs nothing.
#include <algorithm>

#include <omp.h>

#include "kerf/base/parallel.h"
#include "kerf/kernels/conv/cpu/passes.h"
#include "kerf/kernels/matrix/product.h"

namespace kerf::kernels {
namespace {

// Along one axis, the source that a tap joins with a target, or -1. The targets are the outputs if `is_forward`.
int source_of(const ConvAxis& axis, bool is_forward, int target, int tap) {
  const int offset = tap * axis.dilation - axis.pad;
  if (is_forward) {
    const int input = target * axis.stride + offset;
    return input >= 0 && input < axis.size ? input : -1;
  }
  const int strided = target - offset;
  return strided >= 0 && strided % axis.stride == 0 && strided / axis.stride < axis.outputs() ? strided / axis.stride
                                                                                              : -1;
}

// The weights as the products see them. A line of taps that always meets neighbouring pixels, as in an image's cells,
// counts as one tap with all their channels.
Nhwc taps_of(const ConvShape& shape, bool is_forward) {
  const bool merges = is_forward && shape.x.pad == 0 && shape.x.extra_pad == 0 && shape.x.dilation == 1;
  return merges ? Nhwc{shape.filters, shape.y.taps, 1, shape.x.taps * shape.channels} : shape.weights();
}

// The pixels that one tap joins, as the rows of two matrices.
template <class Source, class Target>
struct JoinedPixels {
  std::vector<Source*> sources;
  std::vector<Target*> targets;
};

template <class T>
class TapLinks {
 public:
  TapLinks(const ConvShape& shape, bool is_forward, const Tensor& source)
      : down_(shape.y),
        is_forward_(is_forward),
        source_(source.data<T>()),
        source_shape_(is_forward ? shape.input() : shape.output()),
        target_shape_(is_forward ? shape.output() : shape.input()),
        across_(taps_of(shape, is_forward).w) {
    for (int tap = 0; tap < std::ssize(across_); ++tap) {
      for (int x = 0; x < target_shape_.w; ++x) {
        const int from = source_of(shape.x, is_forward, x, tap);
        if (from >= 0) across_[tap].push_back({source_shape_.offset(0, 0, from), x});
      }
    }
  }

  int taps() const { return down_.taps * static_cast<int>(across_.size()); }

  /// The lines are the target's, and count on from image to image. `pixels` has a row for each of their pixels.
  template <class Target>
  void list(Stretch lines, const RowMatrixOf<Target>& pixels, int tap, JoinedPixels<T, Target>& joined) const {
    const std::vector<Link>& links = across_[tap % across_.size()];
    joined.sources.resize(lines.count * links.size());
    joined.targets.resize(lines.count * links.size());
    size_t count = 0;
    for (int line = lines.first; line < lines.end(); ++line) {
      const int from = source_of(down_, is_forward_, line % target_shape_.h, tap / static_cast<int>(across_.size()));
      if (from < 0) continue;
      T* source_line = source_ + source_shape_.offset(line / target_shape_.h, from, 0);
      Target* const* target_line = &pixels.starts[(line - lines.first) * target_shape_.w];
      for (const Link link : links) {
        joined.sources[count] = source_line + link.source_offset;
        joined.targets[count++] = target_line[link.target_x];
      }
    }
    joined.sources.resize(count);
    joined.targets.resize(count);
  }

 private:
  struct Link {  // within a line
    int64_t source_offset;
    int target_x;
  };

  ConvAxis down_;
  bool is_forward_;
  T* source_;
  Nhwc source_shape_;
  Nhwc target_shape_;
  std::vector<std::vector<Link>> across_;
};

// Some lines of the target, and some of their channels.
struct TargetBlock {
  Stretch lines;
  Stretch channels;
};

std::vector<TargetBlock> target_blocks(const Filtering& filtering) {
  constexpr int kPixelsPerTap = 384;  // enough to pay for copying the weights into panels
  constexpr int kMostChannels = 256;
  const Nhwc target = filtering.target.nhwc();
  const int pixels_per_link = filtering.is_forward ? 1 : filtering.shape.y.stride * filtering.shape.x.stride;
  const int all_lines = target.n * target.h;
  const int most_lines = ceil_div(kPixelsPerTap * pixels_per_link, target.w);
  // A small map is shared out by its channels, if it has enough of them.
  const int threads = omp_get_max_threads();
  const bool is_by_channels = all_lines < 4 * threads * most_lines && target.c >= 2 * threads * kWidestPanel;
  const std::vector<Stretch> lines =
      is_by_channels ? cut_evenly(all_lines, most_lines) : cut_for_threads(all_lines, most_lines);
  const int across = is_by_channels ? threads : 1;
  const int widest = std::min(round_up(ceil_div(target.c, across), kWidestPanel), kMostChannels);

  std::vector<TargetBlock> blocks;
  const std::vector<Stretch> channels = cut_evenly(target.c, widest, kWidestPanel);
  for (const Stretch some_lines : lines) {
    for (const Stretch some_channels : channels) blocks.push_back({some_lines, some_channels});
  }
  return blocks;
}

template <class T>
void write_block(const Filtering& filtering, TargetBlock block, const RowMatrix& sums) {
  const Nhwc target = filtering.target.nhwc();
  const TargetWriter<T> writer(filtering);
  on_widest_lanes([=]<int Widest>() {
    int64_t at = target.offset(0, block.lines.first, 0) + block.channels.first;
    for (int pixel = 0; pixel < sums.height(); ++pixel, at += target.c) {
      each_vector<Widest>(sums.width(), [&]<int Count>(int channel) {
        writer.template write<Count>(sums[pixel] + channel, at + channel, block.channels.first + channel);
      });
    }
  });
}

template <class T>
void filter_block(const Filtering& filtering, const TapLinks<T>& links, const TapMatrices<T>& weights,
                  TargetBlock block) {
  const ScratchMatrix scratch(block.lines.count * filtering.target.nhwc().w, block.channels.count);
  const RowMatrix all_sums = scratch.view();
  JoinedPixels<T, float> joined;
  for (int tap = 0; tap < links.taps(); ++tap) {
    links.list(block.lines, all_sums, tap, joined);
    const bool overwrites = tap == 0 && std::ssize(joined.targets) == all_sums.height();
    if (tap == 0 && !overwrites) fill_with_zeros(all_sums);
    const int depth = filtering.is_forward ? weights[tap].width() : weights[tap].height();
    const RowMatrixOf<T> sources{joined.sources, {0, depth}};
    const ProductSums sums{{joined.targets, all_sums.columns}, !overwrites};
    if (filtering.is_forward) {
      multiply_by_transposed(sources, weights[tap].rows(block.channels), sums);
    } else {
      multiply(sources, weights[tap].only_columns(block.channels), sums);
    }
  }
  write_block<T>(filtering, block, all_sums);
}

template <class T>
void sum_taps(const TapLinks<T>& links, const Tensor& dy, int lines_at_once, const GradientShare& share) {
  const Nhwc output = dy.nhwc();
  JoinedPixels<T, T> joined;
  for (const Stretch part : cut_evenly(share.items.count, lines_at_once)) {
    const Stretch lines{share.items.first + part.first, part.count};
    const std::vector<T*> pixels =
        evenly_spaced(dy.data<T>() + output.offset(0, lines.first, 0), lines.count * output.w, output.c);
    for (int tap = 0; tap < links.taps(); ++tap) {
      links.list(lines, RowMatrixOf<T>{pixels}, tap, joined);
      multiply_transposed_by<T>({joined.targets, share.filters}, {joined.sources, share.channels},
                                {share.of_tap(tap), /*accumulate=*/part.first > 0});
    }
  }
}

}  // namespace

void filter_tap_by_tap(const Filtering& filtering) {
  const std::vector<TargetBlock> blocks = target_blocks(filtering);
  dispatch_float(filtering.source.dtype(), [&]<class T>() {
    const TapLinks<T> links(filtering.shape, filtering.is_forward, filtering.source);
    const TapMatrices weights(filtering.weights.data<T>(), taps_of(filtering.shape, filtering.is_forward));
    parallel_tasks(std::ssize(blocks), [&](int64_t task) { filter_block(filtering, links, weights, blocks[task]); });
  });
}

void weight_gradient_tap_by_tap(const ConvShape& shape, const ConvTensors& tensors) {
  constexpr int kPixelsAtOnce = 512;  // which stay in the cache from tap to tap
  const Nhwc output = shape.output();
  const int lines_at_once = ceil_div(kPixelsAtOnce, output.w);
  const ShareSizes sizes{
      .items = output.n * output.h, .fewest_items = 2 * lines_at_once, .most_filters = 256, .most_channels = 256};
  dispatch_float(tensors.x.dtype(), [&]<class T>() {
    const TapLinks<T> links(shape, /*is_forward=*/true, tensors.x);
    sum_gradient_shares(
        tensors.weights.view(taps_of(shape, /*is_forward=*/true)), sizes,
        [&](const GradientShare& share) { sum_taps(links, tensors.y.view(output), lines_at_once, share); });
  });
}

}  // namespace kerf::kernels
