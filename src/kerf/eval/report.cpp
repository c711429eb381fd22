#include "kerf/eval/report.h"

#include "kerf/base/log.h"
#include "kerf/base/run_files.h"
#include "kerf/eval/evaluate.h"
#include "kerf/eval/page/report_sections.h"
#include "kerf/eval/pictures.h"

namespace kerf {
namespace {

constexpr int kMostSamples = 6;

fs::path sample_file(const fs::path& run, int index) {
  return run / run_files::kAugmented / fmt::format("{}.jpg", index);
}

Html samples_section(const fs::path& run) {
  Html pictures;
  for (int index = 0; index < kMostSamples && fs::exists(sample_file(run, index)); ++index) {
    pictures += embedded_jpeg(read_file(sample_file(run, index)), "a training image with its labels");
  }
  if (pictures.source().empty()) return {};
  return section("Augmented samples", "Training images as the network saw them, tinted with any labels.",
                 markup("<div class=samples>{}</div>", pictures));
}

void write_page(const fs::path& run, const Html& headline, const Html& findings) {
  const Html settings = markup("<pre>{}</pre>", read_file(run / run_files::kConfig));
  const Html body = markup("{}{}{}{}{}", headline, curves_section(run), findings, samples_section(run),
                           section("Settings", "Passing these to --config repeats the run.", settings));
  const fs::path file = run / run_files::kReport;
  write_file(file, html_page(fs::canonical(run).filename().native(), body));
  note("the report is in {}", file);
}

}  // namespace

void write_report(const fs::path& run, const Dataset& data, Compute compute) {
  if (data.split().val.empty()) {
    write_report_without_scores(run, "No images were held out, so there are no scores.");
    return;
  }
  const Trial trial{.ensemble = Ensemble({run}, compute), .data = data, .selection = {"val", data.split().val}};
  write_report(trial, evaluate(trial));
}

void write_report_without_scores(const fs::path& run, std::string_view remark, const Table& table) {
  write_page(run, markup("<p>{}</p>", remark), table.rows.empty() ? Html() : html_table(table));
}

void write_report(const Trial& trial, const Evaluation& evaluation) {
  const Html findings = markup(
      "{}{}{}{}{}", scores_section(evaluation.sheet), confusion_section(evaluation.sheet.tally),
      examples_section(trial, evaluation.sheet.tally), entropy_section(evaluation), sweep_section(trial, evaluation));
  write_page(trial.ensemble.runs().front().folder, headline(trial, evaluation), findings);
}

void save_augmented_samples(const fs::path& run, const Tensor& images, int channels, const Tensor& masks,
                            Labelling labelling) {
  const Nhwc shape = masks.nhwc();
  const int count = std::min(shape.n, kMostSamples);
  // Drawn together, they share one range, so that changes of brightness show.
  const Tensor labels = masks.slice(0, count).to(Device::cpu).view({count * shape.h, shape.w, shape.c});
  const Tensor all = draw_overlay(as_one_image(images.slice(0, count), channels), labels, labelling);
  for (int index = 0; index < count; ++index) {
    write_file(sample_file(run, index), thumbnail(all.slice(index * shape.h, shape.h)));
  }
}

}  // namespace kerf
