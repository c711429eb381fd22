// An Inspection for the terminal and for scripts. eval/page/ has its page.
#include "kerf/base/json.h"
#include "kerf/data/findings.h"
#include "kerf/eval/inspect/inspect.h"

namespace kerf {
namespace {

using InspectedJson = nlohmann::ordered_json;

InspectedJson as_pair(RowColumn pixel) { return {pixel.row, pixel.column}; }
InspectedJson as_pair(Size size) { return {size.height, size.width}; }

InspectedJson norm_fields(const NormStatistics& norm) {
  InspectedJson fields{{"name", norm.name}, {"mean", norm.stored.mean}, {"variance", norm.stored.variance}};
  fields["image_mean"] = norm.image ? InspectedJson(norm.image->mean) : nullptr;
  fields["image_variance"] = norm.image ? InspectedJson(norm.image->variance) : nullptr;
  return fields;
}

InspectedJson stage_fields(const StagePictures& stage) {
  return {{"name", stage.name}, {"size", as_pair(stage.shape.size())}, {"channels", stage.shape.c}};
}

InspectedJson attention_fields(const AttentionMaps& maps) {
  return {{"name", maps.name}, {"query", as_pair(maps.query)}, {"keys", as_pair(maps.keys)}, {"heads", maps.heads}};
}

template <class T>
InspectedJson list_with(InspectedJson (*fields)(const T&), const std::vector<T>& all) {
  InspectedJson list = InspectedJson::array();
  for (const T& one : all) list.push_back(fields(one));
  return list;
}

}  // namespace

std::string Inspection::text() const {
  const std::string sight = field.within.empty()
                                ? "no pixel can change its logit"
                                : fmt::format("half of the influence on its logit lies within {}, and 90% within {}",
                                              count_of(field.radius(0.5), "pixel"), field.radius(0.9));
  const std::string scale = window.scaled == window.image ? "" : ", with the image at " + to_text(window.scaled);
  return fmt::format("at pixel {}, class {} has a probability of {:.3f}\n{}{}\nthe page is in {}",
                     to_text(focus.in_image), spec.classes[focus.class_index], focus.probability, sight, scale,
                     options.out);
}

std::string Inspection::json() const {
  return json_text(InspectedJson{
      {"page", options.out.native()},
      {"pixel", as_pair(focus.in_image)},
      {"class", spec.classes[focus.class_index]},
      {"logit", focus.logit},
      {"probability", focus.probability},
      {"window",
       {{"scaled_image", as_pair(window.scaled)}, {"corner", as_pair(window.corner)}, {"size", as_pair(window.size)}}},
      {"receptive_field", {{"radius_50", field.radius(0.5)}, {"radius_90", field.radius(0.9)}, {"reach", field.reach}}},
      {"stages", list_with(stage_fields, stages)},
      {"attention", list_with(attention_fields, attention)},
      {"batch_norms", list_with(norm_fields, norms)},
      {"before", options.before.empty() ? InspectedJson() : InspectedJson(options.before.native())},
      {"batch_norms_before", list_with(norm_fields, norms_before)}});
}

}  // namespace kerf
