#include "kerf/models/decoders/aspp.h"

namespace kerf {
namespace {

nn::ConvSpec pointwise(int in, int out, nn::ConvInit init) { return {.in = in, .out = out, .kernel = 1, .init = init}; }

}  // namespace

AtrousConv::AtrousConv(const nn::Scope& conv_scope, const nn::Scope& norm_scope, const nn::ConvSpec& spec,
                       bool is_separable)
    : conv_(is_separable ? conv_scope / 1 : conv_scope, norm_scope,
            is_separable ? pointwise(spec.in, spec.out, spec.init) : spec) {
  if (is_separable) depthwise_.emplace(conv_scope / 0, spec);
}

Aspp::Aspp(const nn::Scope& scope, const AsppSpec& spec)
    : pointwise_(scope / "convs" / 0, pointwise(spec.in, kWidth, spec.init)),
      whole_image_(scope / "convs" / (kBranches - 1) / 1, scope / "convs" / (kBranches - 1) / 2,
                   pointwise(spec.in, kWidth, spec.init)),
      project_(scope / "project", pointwise(kBranches * kWidth, kWidth, spec.init)),
      dropout_(scope, 0.5f) {
  for (const int rate : kRates) {
    const nn::Scope branch = scope / "convs" / static_cast<int>(atrous_.size() + 1);
    const nn::ConvSpec conv{.in = spec.in, .out = kWidth, .dilation = rate, .init = spec.init};
    atrous_.emplace_back(branch / 0, branch / 1, conv, spec.is_separable);
  }
}

Var Aspp::operator()(const Var& x) const {
  std::vector<Var> branches{pointwise_(x)};
  for (const AtrousConv& branch : atrous_) branches.push_back(branch(x));
  branches.push_back(whole_image_(average_pool(x, 1)));
  return dropout_(project_(resize_concat(branches, x.size(), Interpolation::nearest)));
}

}  // namespace kerf
