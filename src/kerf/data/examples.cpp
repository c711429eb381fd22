#include "kerf/data/examples.h"

namespace kerf {

Examples Examples::of(const Dataset& data, const std::vector<int>& indices) {
  Examples examples{.format = {data.format().channels, data.format().dtype},
                    .planes = data.multilabel() ? static_cast<int>(data.classes().size()) : 1,
                    .image = [data, indices](int index) { return data.image(indices[index]); },
                    .mask = [data, indices](int index) { return data.mask(indices[index]); },
                    .multilabel = data.multilabel()};
  for (const int index : indices) {
    examples.sizes.push_back(data.samples()[index].size);
    examples.class_pixels.push_back(data.samples()[index].pixels);
  }
  return examples;
}

}  // namespace kerf
