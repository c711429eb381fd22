#include "kerf/train/demo.h"

#include "kerf/train/demo_data.h"
#include "kerf/train/run_folder.h"
#include "kerf/train/train.h"

namespace kerf {

void DemoOptions::declare(Settings& settings) {
  settings.add("out", out, "RUN", "the folder for the generated data, the model and the report");
  settings.add("overwrite", overwrite, "", "replace the run in that folder");
  compute.declare(settings);
}

Evaluation demo(const DemoOptions& options) {
  const TrainOptions training{.recipe = {.data = options.out / "demo-data",
                                         .reading = {.classes = {"steel", "scratch", "pit"}},
                                         .encoder = "resnet18",
                                         .weights = "none",
                                         .augmentation = {.flip = Mirroring::both, .scale = {1, 1.25}},
                                         .epochs = 5,
                                         .lr = 3e-3,
                                         .compute = options.compute},
                              .run = {.out = options.out, .overwrite = options.overwrite}};
  RunFolder::check_is_free(training.run);
  write_demo_data(training.recipe.data);
  train(training);
  return evaluate(EvalOptions{.trial = {.runs = {options.out}, .data = {.split = "test"}, .compute = options.compute}});
}

}  // namespace kerf
