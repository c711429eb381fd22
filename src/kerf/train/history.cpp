#include "kerf/train/history.h"

#include <fmt/ranges.h>

#include "kerf/base/median.h"
#include "kerf/base/text.h"

namespace kerf {
namespace {

constexpr int kSpeedColumn = 6;

std::string cell(Score value) { return value ? fmt::format("{:.6g}", *value) : ""; }

}  // namespace

History::History(const RunFolder& folder, Metric selected, int epochs_done)
    : file_(folder.metrics()),
      metrics_{Metric::pixel_accuracy},
      lines_{"epoch,train_loss,val_loss,val_miou,lr,seconds,images_per_s"},
      events_(folder.events(), epochs_done + 1) {
  if (selected != Metric::miou && selected != Metric::val_loss && selected != metrics_.front())
    metrics_.push_back(selected);
  for (const Metric metric : metrics_) lines_.front() += ",val_" + to_text(metric);
  if (!fs::exists(file_)) return;
  for (const std::string& line : split(read_file(file_), '\n')) {
    const std::optional<int> epoch = parse_number<int>(split(line, ',').front());
    if (epoch && *epoch <= epochs_done) lines_.push_back(line);
  }
}

void History::add(const EpochResult& result) {
  const Scores& scores = result.validation;
  std::string line =
      fmt::format("{},{},{},{},{},{:.3f},{:.2f}", result.epoch, cell(result.train_loss), cell(scores.loss),
                  cell(scores[Metric::miou]), cell(result.rate), result.seconds, result.images_per_s);
  EventWriter::Scalars scalars{{"loss/train", result.train_loss}, {"lr", result.rate}};
  const auto plot = [&](const std::string& name, Score score) {
    if (score) scalars.emplace_back(name + "/val", *score);
  };
  plot("loss", scores.loss);
  plot("miou", scores[Metric::miou]);
  for (const Metric metric : metrics_) {
    line += "," + cell(scores[metric]);
    plot(to_text(metric), scores[metric]);
  }
  lines_.push_back(line);
  write_file(file_, fmt::format("{}\n", fmt::join(lines_, "\n")), /*durable=*/true);
  events_.add(result.epoch, scalars);
}

double History::images_per_s() const {
  std::vector<double> speeds;
  for (const std::string& line : lines_) {
    const std::vector<std::string> cells = split(line, ',');
    const std::optional speed = cells.size() > kSpeedColumn ? parse_number<double>(cells[kSpeedColumn]) : std::nullopt;
    if (speed) speeds.push_back(*speed);
  }
  return speeds.empty() ? 0 : median(speeds);
}

}  // namespace kerf
