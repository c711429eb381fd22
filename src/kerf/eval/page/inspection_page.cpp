#include "kerf/eval/page/inspection_page.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "kerf/data/findings.h"
#include "kerf/eval/page/charts.h"
#include "kerf/eval/pictures.h"

namespace kerf {
namespace {

constexpr std::string_view kInspectionStyle = R"(
.maps { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, var(--least)), 1fr)); gap: .8rem .6rem;
        margin: .5rem 0; }
.maps figcaption { color: var(--faint); font-size: .8rem; }
.maps b { color: var(--ink); }
.frame { position: relative; overflow: hidden; }
.frame img { position: absolute; height: 100%; }
.frame img[src^="data:image/png"] { image-rendering: pixelated; }
.frame i { position: absolute; box-sizing: border-box; min-width: 9px; min-height: 9px; border-radius: 50%;
           border: 1.5px solid #fff; box-shadow: 0 0 0 1px #0009; transform: translate(-50%, -50%); }
.frame i.radius { border: 1px dashed #fff; box-shadow: none; }
.frame i.box { border-radius: 0; }
.channels { display: grid; grid-template-columns: repeat(4, 1fr); gap: 2px; margin: 2px 0; }
)";

/// In pixels of the page, at most. It keeps a very tall image from filling the screen.
constexpr double kTallestPicture = 420;

/// A small picture keeps its pixels. A large one is shrunk, which bounds the size of the page.
Html embedded_picture(const Tensor& picture, std::string_view description) {
  constexpr int kMostExactPixels = 128 * 128;
  if (picture.nhwc().pixels() <= kMostExactPixels) return embedded_png(encode_png(picture), description);
  return embedded_jpeg(thumbnail(picture), description);
}

/// A shape over a picture of `size`, with its centre and extent in that picture's pixels.
Html marker(std::string_view kind, double row, double column, Size extent, Size size) {
  return markup(R"(<i class="{}" style="top:{:.2f}%;left:{:.2f}%;height:{:.2f}%;width:{:.2f}%"></i>)", kind,
                100 * row / size.height, 100 * column / size.width, 100.0 * extent.height / size.height,
                100.0 * extent.width / size.width);
}

double aspect_of(Size size) { return static_cast<double>(size.width) / size.height; }

/// Stretches a picture to the proportions of `size`.
Html framed(const Html& contents, Size size) {
  return markup(R"(<div class=frame style="aspect-ratio:{}/{};max-width:{:.0f}px">{}</div>)", size.width, size.height,
                kTallestPicture * aspect_of(size), contents);
}

Html captioned(const Html& picture, const Html& caption) {
  return markup("<figure>{}<figcaption>{}</figcaption></figure>\n", picture, caption);
}

/// The sections that show maps over the window.
class MapSections {
 public:
  explicit MapSections(const Inspection& inspection) : seen_(inspection), size_(inspection.window.size) {}

  Html outcome() const {
    Html figures = seen_.overview ? overview() : Html();
    figures += figure(seen_.picture, "The image, with a ring at the pixel");
    figures += figure(draw_overlay(seen_.picture, seen_.labels, seen_.labelling()), "The prediction");
    figures += figure(draw_heat_over(seen_.picture, seen_.field.influence, 0.5), "What decides it at the pixel");
    return markup("{}<div class=legend>{}</div>", grid(figures, seen_.overview ? 16 : 20), predicted_classes());
  }

  Html stages() const {
    Html figures;
    for (const StagePictures& stage : seen_.stages) {
      Html channels;
      for (const auto& [index, shares] : stage.channels) {
        const std::string name = fmt::format("channel {}", index);
        channels +=
            markup(R"(<div title="{}">{}</div>)", name, framed(embedded_picture(draw_heat(shares), name), size_));
      }
      const Html pictures = markup("{}<div class=channels>{}</div>", ringed(stage.colors, stage.name), channels);
      figures += captioned(pictures, markup("<b>{}</b><br>{} × {}, {}", stage.name, stage.shape.h, stage.shape.w,
                                            count_of(stage.shape.c, "channel")));
    }
    return section("Feature maps",
                   "Each stage's result, in the order in which they run. Pixels with like features have like colours: "
                   "red, green and blue are the map's three principal components. The first stages tell edges and "
                   "textures apart, and the later ones whole things. Beneath each are the channels that answer most "
                   "strongly at the pixel.",
                   grid(figures, 12.5));
  }

  Html receptive_field() const {
    const ReceptiveField& field = seen_.field;
    if (field.within.empty()) {
      return section("Receptive field", "The gradient is zero: no small change to the image can move this logit.", {});
    }
    const Html rings =
        markup("{}{}", ring("radius", 2 * field.radius(0.5) + 1), ring("radius", 2 * field.radius(0.9) + 1));
    Html figures = captioned(ringed(draw_heat(field.influence), "the gradient", rings),
                             markup("The gradient's length. The circles hold 50% and 90% of it."));
    figures += figure(draw_heat(field.influence, 0.25), "Its fourth root, which shows the faint parts");
    Series within{.name = "share of the gradient within that distance", .color = kChartBlue};
    const size_t step = ceil_div(field.within.size(), 200);
    for (size_t radius = 0; radius < field.within.size(); radius += step) {
      within.points.push_back({static_cast<double>(radius), field.within[radius]});
    }
    const LineChart chart{
        .title = "How far it reaches", .x_title = "distance from the pixel", .series = {within}, .has_whole_x = true};
    return section("Receptive field",
                   "One backward pass gives the gradient of the pixel's logit with respect to the image: how much a "
                   "small change at each other pixel would move it. The layers may connect it to the whole image, and "
                   "yet most of the influence is usually close by.",
                   columns(markup("{}{}", grid(figures, 13), draw(chart))));
  }

  Html attention() const {
    if (seen_.attention.empty()) return {};
    Html body;
    for (auto maps = seen_.attention.begin(); maps != seen_.attention.end(); ++maps) {
      const auto next = maps + 1;
      if (next != seen_.attention.end() && name_to_depth(next->name, 2) == name_to_depth(maps->name, 2)) continue;
      Html figures;
      for (size_t head = 0; head < maps->heads.size(); ++head) {
        const float most = std::ranges::max(maps->heads[head]);
        figures += figure(draw_heat_over(seen_.picture, spread_weights(*maps, maps->heads[head])),
                          fmt::format("head {}: at most {:.1f} times an even share", head, most * maps->keys.area()));
      }
      body +=
          markup("<h3>{}: {} × {} keys</h3>{}", maps->name, maps->keys.height, maps->keys.width, grid(figures, 12.5));
    }
    return section("Attention",
                   "The pixel's query is compared with every key, and a softmax turns the scores into weights for the "
                   "keys' values. These are the weights of each head in the last block of each stage: the brighter, "
                   "the more the pixel takes from there. Each picture is scaled to its own highest weight.",
                   body);
  }

 private:
  Html ring(std::string_view kind, int diameter) const {
    const RowColumn pixel = seen_.focus.in_window;
    return marker(kind, pixel.row + 0.5, pixel.column + 0.5, {diameter, diameter}, size_);
  }

  Html ringed(const Tensor& picture, std::string_view description, const Html& rings = {}) const {
    const Html marks = rings.source().empty() ? ring("", 1) : rings;
    return framed(markup("{}{}", embedded_picture(picture, description), marks), size_);
  }

  Html figure(const Tensor& picture, std::string_view caption) const {
    return captioned(ringed(picture, caption), Html::escape(caption));
  }

  /// A column is at least `rems` wide for a picture of 3 by 4, and covers as much for other proportions.
  Html grid(const Html& figures, double rems) const {
    const double stretch = std::max(std::sqrt(aspect_of(size_) * 3 / 4), 0.6);
    return markup(R"(<div class=maps style="--least:{:.1f}rem">{}</div>)", rems * stretch, figures);
  }

  Html overview() const {
    const Window& window = seen_.window;
    const Html box = marker("box", window.corner.row + size_.height / 2.0, window.corner.column + size_.width / 2.0,
                            size_, window.scaled);
    const Html picture = markup("{}{}", embedded_picture(seen_.overview, "the whole image"), box);
    return captioned(framed(picture, window.image), markup("The whole image. All else shows the box."));
  }

  Html predicted_classes() const {
    const std::span labels = seen_.labels.span<uint8_t>();
    const Labelling labelling = seen_.labelling();
    std::set<int> present;
    for (size_t at = 0; at < labels.size(); ++at) {
      if (!labelling.multilabel) present.insert(labels[at]);
      if (labelling.multilabel && labels[at] == 1) present.insert(at % labelling.classes);
    }
    Html legend;
    for (const int index : present) legend += legend_entry(class_color(index, labelling), seen_.spec.classes[index]);
    return legend;
  }

  /// At each pixel of the window, the weight of the key that covers it, as a share of the highest.
  Tensor spread_weights(const AttentionMaps& maps, const std::vector<float>& weights) const {
    const float highest = std::ranges::max(weights);
    Tensor shares = Tensor::zeros({size_.height, size_.width, 1}, DType::f32);
    float* share = shares.data<float>();
    for (int y = 0; y < size_.height; ++y) {
      for (int x = 0; x < size_.width; ++x, ++share) {
        const RowColumn query = rescale({y, x}, size_, maps.queries);
        const RowColumn key{query.row / maps.reduction, query.column / maps.reduction};
        if (key.row >= maps.keys.height || key.column >= maps.keys.width) continue;
        *share = weights[key.row * maps.keys.width + key.column] / highest;
      }
    }
    return shares;
  }

  const Inspection& seen_;
  Size size_;
};

std::string describe_subject(const Inspection& inspection) {
  const Window& window = inspection.window;
  const ModelSpec& spec = inspection.spec;
  const std::string encoder = spec.encoder == kNoEncoder ? "" : " on " + spec.encoder;
  std::string text =
      fmt::format("{} ({}{}) at work on {}, which has {} × {} pixels.", inspection.options.run, spec.architecture,
                  encoder, inspection.options.image.filename(), window.image.height, window.image.width);
  if (window.scaled != window.image) {
    text += fmt::format(" The network sees it at {} × {}, and distances are in those pixels.", window.scaled.height,
                        window.scaled.width);
  }
  if (!window.is_whole()) {
    const bool is_usual = window.size == spec.windows_over(window.scaled).window();
    text += fmt::format(" This is one window of {} × {}, {}.", window.size.height, window.size.width,
                        is_usual ? "like those that it blends when it predicts" : "less than it sees when it predicts");
  }
  return text;
}

Html focus_cards(const Inspection& inspection) {
  const Focus& focus = inspection.focus;
  const ReceptiveField& field = inspection.field;
  Html cards = card(fmt::format("{}, {}", focus.in_image.row, focus.in_image.column), "the pixel's row and column");
  cards += card(
      fmt::format("{:.3f}", focus.probability),
      fmt::format("probability of class {}; logit {:.2f}", inspection.spec.classes[focus.class_index], focus.logit));
  if (!field.within.empty())
    cards += card(fmt::format("{} px", field.radius(0.5)), "holds half of the influence on it");
  cards += card(fmt::format("{:.3g}%", 100 * field.reach), "of the pixels have some influence");
  return markup("<div class=cards>{}</div>\n", cards);
}

}  // namespace

std::string inspection_page(const Inspection& inspection) {
  const MapSections maps(inspection);
  const Html body =
      markup("<p>{}</p>\n{}{}{}{}{}{}", describe_subject(inspection), focus_cards(inspection), maps.outcome(),
             maps.stages(), maps.receptive_field(), maps.attention(), norms_section(inspection));
  return html_page("A look inside", body, kInspectionStyle);
}

}  // namespace kerf
