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

std::vector<int> Examples::holding(int label) const {
  std::vector<int> holders;
  for (int example = 0; example < std::ssize(class_pixels); ++example) {
    if (class_pixels[example][label] > 0) holders.push_back(example);
  }
  return holders;
}

}  // namespace kerf
