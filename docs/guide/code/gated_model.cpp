// The worked example of docs/architecture.md: an operation on the kernel in gate.cu, and a model that uses it.
#include <cmath>

#include "kerf/autograd/tape.h"
#include "kerf/base/error.h"
#include "kerf/models/registry.h"
#include "kerf/nn/layers.h"

#include "chapter.h"
#include "gate.h"
#include "steel.h"

namespace kerf::guide {
namespace {

/// x * sigmoid(g), of one shape.
Var gate(const Var& x, const Var& g) {
  require(x.nhwc() == g.nhwc() && x.nhwc().c % kChannelMultiple == 0,
          "gate: expected one shape with channels in multiples of {}, got {} and {}", kChannelMultiple,
          x.value().shape().text(), g.value().shape().text());
  const Tensor y = Tensor::empty_like(x.value());
  kernels::gate(x.value(), g.value(), y);
  const auto backward = [x = x.value(), g = g.value()](const Tensor& dy, const GradSink& dx, const GradSink& dg) {
    kernels::gate_backward(x, g, dy, dx, dg);
  };
  return record("gate", y, {x, g}, backward);
}

/// The encoder's map at stride 4 decides how much of the one at stride 2 reaches the classifier.
class GatedNetwork : public Network {
 public:
  explicit GatedNetwork(const NetworkParts& parts)
      : encoder_(parts.make_encoder(parts.root / "encoder", {.channels = parts.channels, .last_stride = 4})),
        fine_(encoder_->taps().front()),
        decide_(parts.root / "decide", {.in = encoder_->taps().back().channels, .out = fine_.channels, .kernel = 1}),
        classify_(parts.root / "classify", {.in = fine_.channels, .out = parts.classes, .kernel = 1, .bias = true}) {}

  Logits operator()(const Var& images) const override {
    const std::vector<Var> maps = (*encoder_)(images);
    const Var decision = resize(decide_(maps.back()), maps.front().size(), Interpolation::bilinear);
    const Var gated = gate(maps.front(), decision);
    return {.main = {classify_(gated), images.size(), Interpolation::bilinear}, .features = gated};
  }

  Tap features() const override { return fine_; }

 private:
  std::unique_ptr<Encoder> encoder_;
  Tap fine_;
  nn::Conv2d decide_;
  nn::Conv2d classify_;
};

void check_gate_gradients() {
  constexpr double kX = 1.5;
  constexpr double kG = -0.5;
  constexpr double kStep = 1e-6;
  const auto definition = [](double x, double g) { return x / (1 + std::exp(-g)); };
  const auto pixel = [](float value) { return Tensor::from(std::vector(8, value), {1, 1, 1, 8}); };

  const Var x = Var::with_gradient(pixel(kX));
  const Var g = Var::with_gradient(pixel(kG));
  Tape tape;
  tape.backward(gate(x, g), pixel(1));
  fmt::print("dx {:.4f}, by differences {:.4f}\n", x.gradient()->tensor().span<float>()[0],
             (definition(kX + kStep, kG) - definition(kX - kStep, kG)) / (2 * kStep));
  fmt::print("dg {:.4f}, by differences {:.4f}\n", g.gradient()->tensor().span<float>()[0],
             (definition(kX, kG + kStep) - definition(kX, kG - kStep)) / (2 * kStep));
}

Figure run_gate(const Knobs& knobs) {
  check_gate_gradients();

  register_architecture("gated", [](const auto& parts) { return std::make_unique<GatedNetwork>(parts); });
  const Model model = steel_model("gated", "resnet18");
  const std::vector<double> losses = fit(model, Steel::draw("train", 64), static_cast<int>(knobs.at("steps")));
  fmt::print("{} parameters; the loss falls from {:.1f} to {:.1f}\n", model.parameters().count(), losses.front(),
             losses.back());

  const Steel held_out = Steel::held_out();
  Figure figure;
  add_image(figure, "image", held_out.images);
  add_labels(figure, "truth", held_out.masks);
  add_labels(figure, "prediction", read(model.logits(held_out.images.slice(0, 1))).labels);
  return figure;
}

}  // namespace

Chapter gate_chapter() {
  return {"gate", run_gate, {{.name = "steps", .usual = 40, .least = 4, .most = 1e6, .is_whole = true}}};
}

}  // namespace kerf::guide
