#include "kerf/eval/inspect/inspect.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/require_free.h"
#include "kerf/base/require_range.h"
#include "kerf/base/text.h"
#include "kerf/data/image_format.h"
#include "kerf/data/picture.h"
#include "kerf/eval/page/inspection_page.h"
#include "kerf/eval/stored_run.h"
#include "kerf/eval/tiles.h"

namespace kerf {
namespace {

constexpr int kLargestWindow = 4096;
constexpr int kOverviewSide = 360;

void check_inspect_options(const InspectOptions& options) {
  require<UsageError>(!options.out.empty(), "--out is missing: name a PAGE.html");
  require<UsageError>(lowercase(options.out.extension().native()) == ".html",
                      "--out: expected a name that ends in .html, got {}", options.out);
  require_within("window", options.window, kSmallestTile, kLargestWindow);
  require_free(options.out, options.overwrite);
  require(!fs::is_directory(options.image), "{} is a folder. Name one image in it", options.image);
}

std::optional<int> named_class(const std::string& name, const ModelSpec& spec) {
  if (name.empty()) return std::nullopt;
  const auto found = std::ranges::find(spec.classes, name);
  if (found == spec.classes.end()) {
    fail<UsageError>("--class: the model has no class '{}'; {}", name, suggest(name, spec.classes));
  }
  return found - spec.classes.begin();
}

Window window_at(RowColumn pixel, Size image, const ModelSpec& spec, const InspectOptions& options) {
  require<UsageError>(pixel.row >= 0 && pixel.row < image.height && pixel.column >= 0 && pixel.column < image.width,
                      "--pixel {} lies outside {}, which has rows 0 to {} and columns 0 to {}", to_text(pixel),
                      options.image, image.height - 1, image.width - 1);
  const Size scaled = spec.input_size(image);
  const Size seen_at_once = spec.windows_over(scaled).window();
  return Window::around(pixel, image, scaled, largest_window(seen_at_once, options.window));
}

Tensor overview_of(const Model& model, const Tensor& pixels) {
  const Size image = pixels.nhwc().size();
  const int step = ceil_div(std::max(image.height, image.width), kOverviewSide);
  const Size small{ceil_div(image.height, step), ceil_div(image.width, step)};
  return Window{.image = image, .scaled = small, .size = small}.picture(model, pixels);
}

/// Fills in all that the forward pass shows. Its maps are freed again before the backward pass needs the memory.
void read_forward_pass(Inspection& inspection, const Model& model, const Tensor& input, std::optional<int> named) {
  const TracedPass pass = trace_pass(model, input);
  const Readout readout = read_all(pass.logits, model.spec());
  inspection.labels = readout.labels;

  Focus& focus = inspection.focus;
  const int64_t at = pass.logits.nhwc().offset(0, focus.in_window.row, focus.in_window.column);
  const std::span logits = pass.logits.span<float>().subspan(at, model.spec().class_count());
  focus.class_index = named.value_or(std::ranges::max_element(logits) - logits.begin());
  focus.logit = logits[focus.class_index];
  focus.probability = readout.probabilities.span<float>()[at + focus.class_index];

  for (const StageResult& stage : stage_results(pass)) {
    inspection.stages.push_back(draw_stage(stage, focus.in_window, inspection.window.size));
  }
  inspection.attention = attention_maps(pass, focus.in_window);
  inspection.norms = norm_statistics(pass);
}

std::string describe_layers(const ModelSpec& spec) {
  return fmt::format("{} on {}, for {} channel(s) of {}", spec.architecture, spec.encoder, spec.channels(),
                     name_of(spec.image_dtype));
}

/// The model to set beside that of the run, if there is one.
std::optional<Model> load_before(InspectOptions& options, const StoredRun& run, const Model& model) {
  if (options.before.empty()) options.before = run.find_source();
  if (options.before.empty()) return std::nullopt;
  Model before = Model::load(options.before, model.compute());
  require(describe_layers(before.spec()) == describe_layers(model.spec()),
          "{} is {}, so it cannot stand before {}, which is {}. Give another --before", options.before,
          describe_layers(before.spec()), options.run, describe_layers(model.spec()));
  return before;
}

}  // namespace

void InspectOptions::declare(Settings& settings) {
  settings.add("out", out, "PAGE.html", "the page to write");
  settings.add("overwrite", overwrite, "", "replace that page if it exists");
  settings.add("pixel", pixel, "ROW,COLUMN", "the pixel to follow (default: one where the model has found something)");
  settings.add("class", class_name, "NAME", "the class whose logit to follow (default: the likeliest there)");
  settings.add("before", before, "RUN",
               "show its BatchNorm statistics too (default: the run that RUN was adapted from)");
  settings.add("window", window, "N", "of a larger image, inspect N x N pixels around that pixel");
  compute.declare(settings);
}

Inspection inspect(const InspectOptions& options) {
  check_inspect_options(options);
  const Model model = Model::load(options.run, options.compute.resolve());
  const ModelSpec& spec = model.spec();
  const StoredRun run(options.run, spec);
  const std::optional<int> named = named_class(options.class_name, spec);
  const Tensor pixels = to_format(read_picture(options.image, run.trained_on.options).pixels,
                                  {.channels = spec.channels(), .dtype = spec.image_dtype}, options.image);
  const RowColumn pixel = options.pixel ? *options.pixel : surest_pixel(model, pixels, named);
  const Window window = window_at(pixel, pixels.nhwc().size(), spec, options);

  Inspection inspection{.options = options,
                        .spec = spec,
                        .window = window,
                        .focus = {.in_image = pixel, .in_window = window.from_image(pixel)},
                        .picture = window.picture(model, pixels)};
  if (!window.is_whole()) inspection.overview = overview_of(model, pixels);
  if (const std::optional<Model> before = load_before(inspection.options, run, model)) {
    inspection.norms_before = norm_statistics(trace_pass(*before, window.input(*before, pixels)));
  }
  const Tensor input = window.input(model, pixels);
  read_forward_pass(inspection, model, input, named);
  const Focus& focus = inspection.focus;
  inspection.field = ReceptiveField(logit_gradient(model, input, focus.in_window, focus.class_index), focus.in_window);
  write_file(options.out, inspection_page(inspection));
  return inspection;
}

}  // namespace kerf
