// A convolution as one matrix product for each tap, between the pixels that the tap joins. They are listed by their
// addresses, so nothing is copied or padded, and a tap that lies in the padding costs nothing.
#include <algorithm>

#include <omp.h>

#include "kerf/base/parallel.h"
#include "kerf/kernels/conv/cpu/passes.h"
#include "kerf/kernels/conv/epilogue.cuh"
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

// The pixels that one tap joins, as the rows of two matrices.
struct JoinedPixels {
  std::vector<float*> sources;
  std::vector<float*> targets;
};

class TapLinks {
 public:
  TapLinks(const ConvShape& shape, bool is_forward, const Tensor& source, const Tensor& target)
      : down_(shape.y),
        is_forward_(is_forward),
        source_(source.data<float>()),
        target_(target.data<float>()),
        source_shape_(is_forward ? shape.input() : shape.output()),
        target_shape_(is_forward ? shape.output() : shape.input()),
        across_(shape.x.taps) {
    for (int tap = 0; tap < shape.x.taps; ++tap) {
      for (int x = 0; x < target_shape_.w; ++x) {
        const int from = source_of(shape.x, is_forward, x, tap);
        if (from >= 0) across_[tap].push_back({source_shape_.offset(0, 0, from), target_shape_.offset(0, 0, x)});
      }
    }
  }

  int taps() const { return down_.taps * static_cast<int>(across_.size()); }

  /// The lines are the target's, and count on from image to image.
  void list(Stretch lines, int tap, JoinedPixels& joined) const {
    const std::vector<Link>& links = across_[tap % across_.size()];
    joined.sources.resize(lines.count * links.size());
    joined.targets.resize(lines.count * links.size());
    size_t count = 0;
    for (int line = lines.first; line < lines.end(); ++line) {
      const int from = source_of(down_, is_forward_, line % target_shape_.h, tap / static_cast<int>(across_.size()));
      if (from < 0) continue;
      float* source_line = source_ + source_shape_.offset(line / target_shape_.h, from, 0);
      float* target_line = target_ + target_shape_.offset(0, line, 0);
      for (const Link link : links) {
        joined.sources[count] = source_line + link.source;
        joined.targets[count++] = target_line + link.target;
      }
    }
    joined.sources.resize(count);
    joined.targets.resize(count);
  }

 private:
  struct Link {  // offsets within a line
    int64_t source;
    int64_t target;
  };

  ConvAxis down_;
  bool is_forward_;
  float* source_;
  float* target_;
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
  const std::vector<Stretch> lines =
      cut_evenly(target.n * target.h, ceil_div(kPixelsPerTap * pixels_per_link, target.w));
  // A small map is shared out by its channels.
  const int threads = omp_get_max_threads();
  const int across = std::ssize(lines) >= 4 * threads ? 1 : threads;
  const int widest = std::min(round_up(ceil_div(target.c, across), kPanelColumns), kMostChannels);

  std::vector<TargetBlock> blocks;
  const std::vector<Stretch> channels = cut_evenly(target.c, widest, kPanelColumns);
  for (const Stretch some_lines : lines) {
    for (const Stretch some_channels : channels) blocks.push_back({some_lines, some_channels});
  }
  return blocks;
}

void finish_block(const Filtering& filtering, const RowMatrix& sums) {
  if (!filtering.epilogue.bias && !filtering.epilogue.goes_beyond_bias()) return;
  const PackEpilogue<float> epilogue(filtering.epilogue);
  float* const target = filtering.target.data<float>();
  const Stretch channels = sums.columns;
  for (float* pixel : sums.starts) {
    for (int channel = channels.first; channel < channels.end(); channel += kPack) {
      store(pixel + channel, epilogue(load(pixel + channel), pixel + channel - target, channel));
    }
  }
}

void filter_block(const Filtering& filtering, const TapLinks& links, const TapMatrices& weights, TargetBlock block) {
  const Nhwc target = filtering.target.nhwc();
  const std::vector<float*> pixels = evenly_spaced(
      filtering.target.data<float>() + target.offset(0, block.lines.first, 0), block.lines.count * target.w, target.c);
  const RowMatrix all_sums{pixels, block.channels};

  JoinedPixels joined;
  for (int tap = 0; tap < links.taps(); ++tap) {
    links.list(block.lines, tap, joined);
    const bool starts = tap == 0 && !filtering.accumulates;
    const bool overwrites = starts && joined.targets.size() == pixels.size();
    if (starts && !overwrites) fill_with_zeros(all_sums);
    const RowMatrix sources{joined.sources, {0, filtering.source.nhwc().c}};
    const ProductSums sums{{joined.targets, block.channels}, !overwrites};
    if (filtering.is_forward) {
      multiply_by_transposed(sources, weights[tap].rows(block.channels), sums);
    } else {
      multiply(sources, weights[tap].only_columns(block.channels), sums);
    }
  }
  finish_block(filtering, all_sums);
}

}  // namespace

void filter_tap_by_tap(const Filtering& filtering) {
  const TapLinks links(filtering.shape, filtering.is_forward, filtering.source, filtering.target);
  const TapMatrices weights(filtering.weights.data<float>(), filtering.shape.weights());
  const std::vector<TargetBlock> blocks = target_blocks(filtering);
  parallel_tasks(std::ssize(blocks), [&](int64_t task) { filter_block(filtering, links, weights, blocks[task]); });
}

void weight_gradient_tap_by_tap(const ConvShape& shape, const ConvTensors& tensors) {
  constexpr int kPixelsAtOnce = 512;  // which stay in the cache from tap to tap
  const Nhwc output = shape.output();
  const int lines_at_once = ceil_div(kPixelsAtOnce, output.w);
  const TapLinks links(shape, /*is_forward=*/true, tensors.x, tensors.y);
  const ShareSizes sizes{
      .items = output.n * output.h, .fewest_items = 2 * lines_at_once, .most_filters = 256, .most_channels = 256};
  sum_gradient_shares(tensors.weights.view(shape.weights()), sizes, [&](const GradientShare& share) {
    JoinedPixels joined;
    for (const Stretch lines : cut_evenly(share.items.count, lines_at_once)) {
      for (int tap = 0; tap < links.taps(); ++tap) {
        links.list({share.items.first + lines.first, lines.count}, tap, joined);
        multiply_transposed_by({joined.targets, share.filters}, {joined.sources, share.channels},
                               {share.of_tap(tap), /*accumulate=*/lines.first > 0});
      }
    }
  });
}

}  // namespace kerf::kernels
