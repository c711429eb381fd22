#include "kerf/train/workloads.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/json.h"
#include "kerf/base/run_files.h"
#include "kerf/tensor/pool.h"
#include "kerf/train/step_timer.h"

namespace kerf {
namespace {

const std::vector<Workload> kWorkloads{
    {"steel", "unet", "resnet34", 16, {128, 800}, 4, true},
    {"street", "unet", "resnet34", 8, {352, 480}, 14, false},
    {"solar", "deeplabv3", "resnet50", 8, {512, 512}, 29, false},
    {"glass", "trans4trans", "pvt-medium", 4, {512, 512}, 2, false},
};

template <class Draw>
Tensor drawn_pixels(Size size, int channels, Random random, const Draw& draw) {
  Tensor pixels = Tensor::empty({size.height, size.width, channels}, DType::u8);
  for (uint8_t& value : pixels.span<uint8_t>()) value = draw(random);
  return pixels;
}

Workload workload_of_run(const fs::path& run_or_file) {
  const fs::path file = Model::file_of(run_or_file);
  const ModelSpec spec = Model::spec_of(run_or_file);
  Workload workload{run_or_file.string(), spec.architecture,  spec.encoder,    /*batch=*/0,
                    /*size=*/{},          spec.class_count(), spec.multilabel, spec.channels()};
  Settings stored;
  stored.add("batch", workload.batch, "", "");
  stored.add("crop", workload.size, "", "");
  const fs::path config = file.parent_path() / run_files::kConfig;
  if (fs::exists(config)) stored.load_toml(config, Settings::UnknownKeys::skip);
  return workload;
}

}  // namespace

Examples random_examples(const Workload& workload) {
  const int planes = workload.multilabel ? workload.classes : 1;
  const auto draw_label = [workload](Random& random) {
    return workload.multilabel ? static_cast<int>(random.chance(0.05f)) : random.below(workload.classes);
  };
  return {.format = {.channels = workload.channels},
          .planes = planes,
          .sizes = std::vector<Size>(workload.batch, workload.size),
          .image =
              [workload](int index) {
                return drawn_pixels(workload.size, workload.channels, Random(index),
                                    [](Random& random) { return random.below(256); });
              },
          .mask = [=](int index) { return drawn_pixels(workload.size, planes, Random(index).fork(1), draw_label); }};
}

ModelSpec spec_for(const Workload& workload) {
  const std::vector<double> middle(workload.channels, 128);
  return {.architecture = workload.architecture,
          .encoder = workload.encoder,
          .classes = std::vector<std::string>(workload.classes),
          .multilabel = workload.multilabel,
          .normalization = {middle, middle}};
}

std::vector<std::string> workload_names() {
  std::vector<std::string> names(kWorkloads.size());
  std::ranges::transform(kWorkloads, names.begin(), &Workload::name);
  return names;
}

void BenchOptions::declare(Settings& settings) {
  settings.add("batch", batch, "N", "in place of the workload's");
  settings.add("size", size, "HxW", "in place of the workload's");
  settings.add("seconds", seconds, "X", "time the steps for at least this long");
  compute.declare(settings);
}

Workload choose_workload(const std::string& name_or_run, const BenchOptions& options) {
  const bool is_run = std::ranges::count(kWorkloads, name_or_run, &Workload::name) == 0 && fs::exists(name_or_run);
  Workload workload =
      is_run ? workload_of_run(name_or_run) : kWorkloads[index_of_choice(name_or_run, workload_names())];
  require<UsageError>(options.batch.value_or(1) > 0, "--batch: expected a number above 0, got {}",
                      options.batch.value_or(1));
  workload.batch = options.batch.value_or(workload.batch);
  workload.size = options.size.value_or(workload.size);
  require<UsageError>(workload.batch > 0 && workload.size.area() > 0,
                      "{} does not say what it was trained on. Give --batch and --size", name_or_run);
  return workload;
}

WorkloadStep::WorkloadStep(const Workload& workload, Compute compute)
    : model(spec_for(workload), compute),
      batches(random_examples(workload), {.batch = workload.batch, .framing = {.crop = workload.size}}, compute.device),
      method(model, batches,
             {.classes = workload.classes, .multilabel = workload.multilabel, .dice = workload.multilabel ? 1.f : 0.f},
             /*auxiliary_weight=*/0),
      trainer(model, method, {.schedule = {.kind = ScheduleKind::constant, .peak_rate = 3e-4}}, 0) {
  model.parameters().initialize(0);
}

BenchResult bench(const std::string& name_or_run, const BenchOptions& options) {
  const Workload workload = choose_workload(name_or_run, options);
  const Compute compute = options.compute.resolve();
  WorkloadStep step(workload, compute);
  const double ms_per_step = 1000 * time_step(step.trainer, {.rounds = 3, .seconds = options.seconds});
  require(!step.trainer.optimizer().has_diverged(), "the gradients are not finite, so the updates were not timed");
  return {workload, compute, ms_per_step, Pool::peak_bytes(compute.device)};
}

std::string BenchResult::text() const {
  return fmt::format("{} at {}x{} on {}: {:.2f} ms a step, {:.1f} images/s, {} MiB at the peak", workload.name,
                     workload.batch, to_text(workload.size), compute.text(), ms_per_step, images_per_s(),
                     peak_bytes >> 20);
}

std::string BenchResult::json() const {
  return json_text({{"workload", workload.name},
                    {"batch", workload.batch},
                    {"size", to_text(workload.size)},
                    {"device", describe(compute.device)},
                    {"precision", name_of(compute.dtype)},
                    {"ms_per_step", ms_per_step},
                    {"images_per_s", images_per_s()},
                    {"peak_mib", peak_bytes >> 20}},
                   2);
}

}  // namespace kerf
