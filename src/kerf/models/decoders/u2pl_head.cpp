#include "kerf/models/decoders/u2pl_head.h"

namespace kerf {
namespace {

constexpr int kLayersInBlock = 4;

}  // namespace

U2plHead::U2plHead(const nn::Scope& scope, const U2plHeadSpec& spec)
    : last_(scope / (spec.blocks * kLayersInBlock), {.in = kWidth, .out = spec.out, .kernel = 1, .bias = true}) {
  for (int block = 0; block < spec.blocks; ++block) {
    const int first = block * kLayersInBlock;
    const nn::ConvSpec conv{.in = block == 0 ? spec.in : kWidth, .out = kWidth, .kernel = spec.kernel, .bias = true};
    blocks_.push_back({nn::ConvNorm(scope / first, scope / (first + 1), conv),
                       nn::Dropout(scope / (first + 3), 0.1f, DropUnit::channel)});
  }
}

Var U2plHead::operator()(Var x) const {
  for (const Block& block : blocks_) x = block.dropout(block.conv(x));
  return last_(x);
}

}  // namespace kerf
