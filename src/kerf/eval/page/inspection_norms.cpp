#include <algorithm>
#include <cmath>
#include <numeric>

#include "kerf/base/text.h"
#include "kerf/data/colors.h"
#include "kerf/eval/page/charts.h"
#include "kerf/eval/page/inspection_page.h"

namespace kerf {
namespace {

constexpr Color kBeforeColor{235, 125, 40};
constexpr Color kOwnColor{140, 148, 156};

/// The BatchNorms of one model.
struct ModelNorms {
  std::string name;
  Color color;
  const std::vector<NormStatistics>& layers;
};

/// The run's own come last.
std::vector<ModelNorms> compared_models(const Inspection& inspection) {
  if (inspection.norms_before.empty()) return {{"stored", kChartBlue, inspection.norms}};
  return {{"before", kBeforeColor, inspection.norms_before}, {"after", kChartBlue, inspection.norms}};
}

/// One figure of each of the first BatchNorm's channels, in the order of its stored values.
template <class Figure>
Html first_layer_chart(std::string title, const std::vector<ModelNorms>& models, Figure figure) {
  const NormStatistics& own = models.back().layers.front();
  std::vector<int> order(own.stored.mean.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int channel) { return std::pair(figure(own.stored, channel), channel); });

  LineChart chart{.title = std::move(title), .x_title = "channels of " + own.name + ", sorted", .has_whole_x = true};
  const auto add = [&](const std::string& name, Color color, const ChannelStatistics& statistics) {
    Series& series = chart.series.emplace_back(Series{name, color});
    for (const int channel : order) series.points.push_back({1.0 + series.points.size(), figure(statistics, channel)});
  };
  if (own.image) add("this image", kOwnColor, *own.image);
  for (const ModelNorms& model : models) add(model.name, model.color, model.layers.front().stored);
  return draw(chart);
}

Html depth_chart(std::string title, const std::vector<ModelNorms>& models, double Misfit::* figure) {
  LineChart chart{.title = std::move(title), .x_title = "BatchNorm, from first to last", .has_whole_x = true};
  for (const ModelNorms& model : models) {
    Series& series = chart.series.emplace_back(Series{"this image against " + model.name, model.color});
    for (const NormStatistics& layer : model.layers) {
      const double misfit = layer.image ? typical(layer.misfits(*layer.image)).*figure : NAN;
      series.points.push_back({1.0 + series.points.size(), misfit});
    }
  }
  return draw(chart);
}

/// A dot for each of a sample of the channels. Those beyond the edge of the target lie on it.
Html misfit_dots(const std::vector<Misfit>& misfits, Color color) {
  constexpr size_t kMostDotsOfALayer = 64;
  const auto place = [](double value) { return 24 * std::clamp(value, -2.0, 2.0); };
  Html dots;
  for (size_t c = 0; c < misfits.size(); c += ceil_div(misfits.size(), kMostDotsOfALayer)) {
    dots += markup("M{:.1f} {:.1f}h0", place(misfits[c].shift), -place(misfits[c].doublings));
  }
  return markup(R"(<path d="{}" stroke="{}" stroke-width=3 stroke-linecap=round opacity=.7 />)", dots,
                color_text(color));
}

/// A layer's name, which may wrap after its dots.
Html wrappable(std::string_view name) {
  Html parts;
  for (const std::string& part : split(name, '.'))
    parts += markup("{}{}", parts.source().empty() ? Html() : markup(".<wbr>"), part);
  return parts;
}

Html targets(const std::vector<ModelNorms>& models) {
  Html figures;
  for (size_t index = 0; index < models.back().layers.size(); ++index) {
    Html dots;
    for (const ModelNorms& model : models) {
      const NormStatistics& layer = model.layers[index];
      if (layer.image) dots += misfit_dots(layer.misfits(*layer.image), model.color);
    }
    const Html svg = markup(R"(<svg viewBox="-50 -50 100 100" role=img>)"
                            R"(<path class=rule fill=none d="M-48 -48H48V48H-48ZM-48 0H48M0 -48V48"/>{}</svg>)",
                            dots);
    figures += markup("<figure>{}<figcaption><b>{}</b> {}{}</figcaption></figure>\n", svg, index + 1,
                      wrappable(models.back().layers[index].name), dots.source().empty() ? ", of one pixel" : "");
  }
  Html legend;
  for (const ModelNorms& model : models) legend += legend_entry(model.color, "this image against " + model.name);
  return markup(
      "<h3>Every BatchNorm</h3><p>A dot is a channel, and lies at the centre if this image has the stored statistics. "
      "To the right its mean is higher, by two deviations at the edge. Upwards its deviation is greater, four times at "
      R"(the edge.</p><div class=legend>{}</div><div class=maps style="--least:7.5rem">{}</div>)",
      legend, figures);
}

}  // namespace

Html norms_section(const Inspection& inspection) {
  if (inspection.norms.empty()) return {};
  const std::vector<ModelNorms> models = compared_models(inspection);
  const auto mean = [](const ChannelStatistics& of, int channel) { return of.mean[channel]; };
  const auto deviation = [](const ChannelStatistics& of, int channel) { return std::sqrt(of.variance[channel]); };
  Html first = first_layer_chart("Means at the first BatchNorm", models, mean);
  first += first_layer_chart("Deviations at the first BatchNorm", models, deviation);
  Html by_depth = depth_chart("The median channel's mean is off by (deviations)", models, &Misfit::shift);
  by_depth += depth_chart("Its deviation is off by (doublings)", models, &Misfit::doublings);

  std::string explanation =
      "BatchNorm subtracts a stored mean from each channel, and divides by a stored deviation. No one image has just "
      "these, but where images are far from them, the layers after get values that they were not trained on. "
      "Adapting replaces them by those of the new images.";
  if (models.size() > 1) explanation += fmt::format(" Before is {}, and after is this run.", inspection.options.before);
  return section("BatchNorm's statistics", explanation,
                 markup("{}{}{}", columns(first), columns(by_depth), targets(models)));
}

}  // namespace kerf
