// train DATA RUN: trains a small model briefly. What is not set here is worked out from the data.
#include <kerf/kerf.h>

int main(int argc, char** argv) try {
  kerf::require(argc == 3, "usage: train DATA RUN");
  kerf::TrainOptions options;
  options.recipe.data = argv[1];
  options.recipe.model = "pspnet";
  options.recipe.encoder = "resnet18";
  options.recipe.weights = "none";
  options.recipe.epochs = 2;
  options.run.out = argv[2];

  const kerf::TrainSummary summary = kerf::train(options);
  fmt::print("best mean IoU {:.3f}, in epoch {}\n", summary.best_score.value_or(0), summary.best_epoch);
} catch (const kerf::Error& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
