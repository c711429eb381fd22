#include <algorithm>
#include <map>

#include "kerf/eval/page/charts.h"
#include "kerf/eval/page/report_sections.h"
#include "kerf/eval/pictures.h"

namespace kerf {
namespace {

/// Images, by their place in the tally.
using Places = std::vector<int>;

struct Gallery {
  std::string title;
  Places places;
};

/// The images that have a score, from the lowest to the highest.
Places ranked(const std::vector<Score>& scores) {
  Places places;
  for (int place = 0; place < std::ssize(scores); ++place) {
    if (scores[place]) places.push_back(place);
  }
  std::ranges::sort(places, {}, [&](int place) { return std::pair(*scores[place], place); });
  return places;
}

/// How far apart the two scores put each image that has both. Equal scores share a rank.
std::vector<Score> rank_gaps(std::vector<Score> first, std::vector<Score> second) {
  for (size_t place = 0; place < first.size(); ++place) {
    if (!first[place] || !second[place]) first[place] = second[place] = std::nullopt;
  }
  std::vector<Score> gaps(first.size());
  const auto rank = [](const std::vector<Score>& sorted, Score score) {
    const auto equals = std::ranges::equal_range(sorted, score);
    return (equals.begin() - sorted.begin()) + equals.size() / 2.0;
  };
  std::vector<Score> first_sorted = first;
  std::vector<Score> second_sorted = second;
  std::ranges::sort(first_sorted);
  std::ranges::sort(second_sorted);
  for (size_t place = 0; place < gaps.size(); ++place) {
    if (first[place]) gaps[place] = std::abs(rank(first_sorted, first[place]) - rank(second_sorted, second[place]));
  }
  return gaps;
}

/// Of defects, the best images would all be clean ones, which show nothing. They are left out, unless all are clean.
Places with_labels(const Places& places, const Tally& tally) {
  Places labelled = places;
  std::erase_if(labelled, [&](int place) {
    const auto foreground =
        std::span(tally.images[place].classes).subspan(first_ruled_class(tally.classes.labelling()));
    return std::ranges::all_of(foreground, [](const Overlap& overlap) { return overlap.truth == 0; });
  });
  return labelled.empty() ? places : labelled;
}

std::vector<Gallery> choose_galleries(const Tally& tally) {
  std::vector<Score> mious;
  std::vector<Score> accuracies;
  for (const ImageCounts& image : tally.images) {
    mious.push_back(image.miou());
    accuracies.push_back(image.accuracy(tally.classes.multilabel));
  }
  const auto lowest = [](Places places) {
    places.resize(std::min<size_t>(ceil_div(places.size(), 2), 3));
    return places;
  };
  const auto highest = [&](const Places& places) { return lowest(Places(places.rbegin(), places.rend())); };
  return {{"Worst by mIoU", lowest(ranked(mious))},
          {"Best by mIoU", highest(with_labels(ranked(mious), tally))},
          {"Worst by accuracy", lowest(ranked(accuracies))},
          {"Best by accuracy", highest(with_labels(ranked(accuracies), tally))},
          {"Where the two rankings disagree most", highest(ranked(rank_gaps(mious, accuracies)))}};
}

Html panels(const Tensor& image, const Readout& readout, const Tensor& truth, Labelling labelling) {
  const auto panel = [](std::string_view caption, const Tensor& picture) {
    return markup("<figure>{}<figcaption>{}</figcaption></figure>", embedded_jpeg(thumbnail(picture), caption),
                  caption);
  };
  Html all = panel("image", draw_image(image));
  all += panel("truth", draw_labels(truth, labelling));
  all += panel("prediction", draw_labels(readout.labels, labelling));
  all += panel("error", draw_errors(readout.labels, truth));
  all += panel("entropy", draw_entropy(readout.entropy, labelling));
  const Size size = image.nhwc().size();
  return markup("<div class='panels{}'>{}</div>", size.width > 5 * size.height / 2 ? " wide" : "", all);
}

/// By place.
std::map<int, Html> draw_examples(const Trial& trial, const std::vector<Gallery>& galleries) {
  std::map<int, Html> drawn;
  Places places;
  std::vector<int> indices;
  for (const Gallery& gallery : galleries) {
    for (const int place : gallery.places) {
      if (!drawn.try_emplace(place).second) continue;
      places.push_back(place);
      indices.push_back(trial.selection.indices[place]);
    }
  }
  trial.predict(indices, {.entropy = true},
                [&](int at, const Tensor& image, const Readout& readout, const Tensor& truth) {
                  drawn.at(places[at]) = panels(image, readout, truth, trial.ensemble.classes().labelling());
                });
  return drawn;
}

}  // namespace

Html examples_section(const Trial& trial, const Tally& tally) {
  const ClassList& classes = tally.classes;
  Html legend;
  for (int index = 0; index < classes.size(); ++index) {
    legend += legend_entry(class_color(index, classes.labelling()), classes.names[index]);
  }
  const auto has_void = [&](int index) { return trial.data.samples()[index].void_pixels > 0; };
  if (std::ranges::any_of(trial.selection.indices, has_void)) legend += legend_entry(kVoidColor, "unlabelled");
  Html body = markup("<div class='legend pinned'>{}</div>", legend);

  const std::vector<Gallery> galleries = choose_galleries(tally);
  const std::map<int, Html> drawn = draw_examples(trial, galleries);
  for (const Gallery& gallery : galleries) {
    if (!gallery.places.empty()) body += markup("<h3>{}</h3>", gallery.title);
    for (const int place : gallery.places) {
      const ImageCounts& image = tally.images[place];
      body += markup("<figure class=example><figcaption>{} <span>mIoU {}, accuracy {}</span></figcaption>{}</figure>\n",
                     image.name, format_score(image.miou()), format_score(image.accuracy(classes.multilabel)),
                     drawn.at(place));
    }
  }
  return section(
      "Best and worst images",
      "Accuracy follows the large classes, and mIoU the small ones too. The best are chosen among images that have a "
      "label. The error map is red wherever the model is wrong, and the brighter the entropy, the less sure it was.",
      body);
}

}  // namespace kerf
