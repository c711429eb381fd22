#include "kerf/eval/prediction_files.h"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "kerf/base/log.h"
#include "kerf/base/text.h"
#include "kerf/data/colors.h"
#include "kerf/data/csv.h"
#include "kerf/data/image_file.h"
#include "kerf/data/run_length.h"
#include "kerf/eval/pictures.h"
#include "kerf/eval/rules.h"

namespace kerf {
namespace {

/// One channel of [H, W, C], with each sample converted.
template <class To, class From, class Convert>
Tensor channel_of(const Tensor& tensor, int channel, Convert convert) {
  const Nhwc shape = tensor.nhwc();
  Tensor result = Tensor::empty({shape.h, shape.w, 1}, dtype_of<To>());
  const std::span from = tensor.span<From>();
  const std::span to = result.span<To>();
  for (size_t pixel = 0; pixel < to.size(); ++pixel) to[pixel] = convert(from[pixel * shape.c + channel]);
  return result;
}

OutputKind mask_kind(std::string suffix, int plane) {
  return {std::move(suffix), [plane](const Tensor&, const Readout& readout) {
            return encode_png(channel_of<uint8_t, uint8_t>(readout.labels, plane, std::identity()), class_colors());
          }};
}

OutputKind probability_kind(std::string suffix, int class_index) {
  return {std::move(suffix), [class_index](const Tensor&, const Readout& readout) {
            const auto to_level = [](float probability) { return std::lrint(probability * UINT16_MAX); };
            return encode_png(channel_of<uint16_t, float>(readout.probabilities, class_index, to_level));
          }};
}

/// A class's name must not lead out of the folder.
std::string as_file_name(std::string name) {
  std::ranges::replace_if(name, [](char letter) { return letter == '/' || letter == '\0'; }, '_');
  return name;
}

}  // namespace

std::vector<OutputKind> output_kinds(const ClassList& classes, Extras extras) {
  const Labelling labelling = classes.labelling();
  std::vector<OutputKind> kinds;
  if (!classes.multilabel) kinds.push_back(mask_kind(".png", 0));
  for (int index = 0; index < classes.size(); ++index) {
    const std::string name = as_file_name(classes.names[index]);
    if (classes.multilabel) kinds.push_back(mask_kind(fmt::format("_{}.png", name), index));
    if (extras.probabilities) kinds.push_back(probability_kind(fmt::format(".{}.probability.png", name), index));
  }
  if (extras.overlay) {
    kinds.push_back({".overlay.jpg", [labelling](const Tensor& image, const Readout& readout) {
                       return encode_jpeg(draw_overlay(image, readout.labels, labelling), 90);
                     }});
  }
  if (extras.entropy) {
    kinds.push_back({".entropy.png", [labelling](const Tensor&, const Readout& readout) {
                       return encode_png(draw_entropy(readout.entropy, labelling));
                     }});
  }
  return kinds;
}

Submission::Submission(ClassList classes, const StoredRun& run, std::optional<bool> bare_ids)
    : classes_(std::move(classes)),
      columns_(run.trained_on.options.csv_columns),
      labels_(run.trained_on.options.labels),
      order_(run.trained_on.options.run_order),
      has_bare_ids_(bare_ids.value_or(run.trained_on.options.csv_bare_ids.value_or(false))) {
  if (run.trained_on.options.classes.empty()) {
    warn("{} does not say how its labels were written, so the CSV gets the usual headers and runs down columns",
         run.name);
  }
  if (std::ssize(labels_) != classes_.size()) labels_ = classes_.names;
  if (columns_.empty()) columns_ = {"ImageId", "ClassId", "EncodedPixels"};
}

std::string Submission::header() const {
  std::vector<std::string> cells(columns_.size());
  std::ranges::transform(columns_, cells.begin(), csv_cell);
  return fmt::format("{}\n", fmt::join(cells, ","));
}

std::string Submission::id_of(const fs::path& image_name) const {
  return has_bare_ids_ ? image_name.parent_path() / image_name.stem() : image_name;
}

std::string Submission::key_cells(const std::string& id, int class_index) const {
  if (columns_.size() == 3) return csv_cell(id) + ',' + csv_cell(labels_[class_index]);
  const std::string header = lowercase(columns_.front());
  const bool names_class = header.find("class") != std::string::npos || header.find("label") != std::string::npos;
  const bool has_several = classes_.size() - first_ruled_class(classes_.labelling()) > 1;
  return csv_cell(names_class || has_several ? id + '_' + labels_[class_index] : id);
}

std::string Submission::rows(const fs::path& image_name, const Tensor& labels) const {
  const Labelling labelling = classes_.labelling();
  std::string text;
  for (int index = first_ruled_class(labelling); index < labelling.classes; ++index) {
    const ClassPlane where(labels, labelling, index);
    const std::string runs = encode_runs(labels, where.plane, where.value, order_);
    // An empty cell would be read as a missing value, which competitions refuse.
    text += fmt::format("{},{}\n", key_cells(id_of(image_name), index), runs.empty() ? " " : runs);
  }
  return text;
}

}  // namespace kerf
