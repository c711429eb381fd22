// Reading every image and label of a data set once, to learn what it holds and what is wrong with it.
#pragma once

#include <memory>
#include <optional>

#include "kerf/data/dataset.h"
#include "kerf/data/labels/mask_classes.h"
#include "kerf/data/labels/region_classes.h"
#include "kerf/data/layouts/reading.h"
#include "kerf/data/pixel_cache.h"

namespace kerf {

struct SurveyOptions {
  size_t cache_bytes = 0;
  bool are_predictions_final = false;  ///< see MaskClasses
};

/// Samples with a problem are left out, so what remains can be used even then.
struct Survey {
  Survey(Reading source, DataOptions options, const SurveyOptions& how);

  Tensor image(int index) const;
  Tensor mask(int index) const;

  Reading reading;  ///< with an entry for each sample, and all findings
  DataOptions resolved;
  std::vector<Sample> samples;
  ImageFormat format;
  mutable PixelCache cache;

 private:
  struct FirstLook;

  FirstLook look_at(const Entry& entry) const;
  void drop_faulty(std::vector<FirstLook>& looks);
  void choose_classes(std::vector<FirstLook>& looks, bool are_predictions_final);
  void count_labels(std::vector<FirstLook>& looks);
  RegionClasses::Painting make_labels(int index, const MaskFile& file) const;

  std::optional<MaskClasses> mask_classes_;
  std::optional<RegionClasses> region_classes_;
};

/// Surveys the one way to read `path`. Several that agree are one; several that differ, or none, are an Error.
std::shared_ptr<Survey> survey_data(const fs::path& path, const DataOptions& options, const SurveyOptions& how);

/// These add to the survey's findings. It must have samples.
void doubt_labels(Survey& survey);
void doubt_split(const Split& split, Survey& survey);

/// The labels of a reading's regions, in class order.
std::vector<std::string> labels_of(const Reading& reading);

}  // namespace kerf
