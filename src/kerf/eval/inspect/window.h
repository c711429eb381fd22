// The part of an image that is inspected. A trace keeps every map, so of a large image it can take only a part.
#pragma once

#include <string>

#include "kerf/models/model.h"

namespace kerf {

/// Counted from 0, at the top left.
struct RowColumn {
  int row = 0;
  int column = 0;

  bool operator==(const RowColumn&) const = default;
};

void from_text(const std::string& text, RowColumn& value);
std::string to_text(RowColumn value);

/// The pixel that holds the centre of `pixel`, once its map is stretched from one size to another.
RowColumn rescale(RowColumn pixel, Size from, Size to);

/// `whole`, if that has at most side x side pixels; or else a part of it with as many, as square as it can be.
Size largest_window(Size whole, int side);

struct Window {
  Size image;        ///< as in the file
  Size scaled;       ///< all of it, at the scale at which the network sees it
  RowColumn corner;  ///< of the window, within `scaled`
  Size size;

  /// With one of the image's pixels near its centre. `size` must fit in `scaled`.
  static Window around(RowColumn pixel, Size image, Size scaled, Size size);

  bool is_whole() const { return size == scaled; }
  RowColumn from_image(RowColumn pixel) const;

  /// The network's input for this part of `pixels`, which are [H, W, channels] on the CPU.
  Tensor input(const Model& model, const Tensor& pixels) const;
  /// The same part, as a picture: see eval/pictures.h.
  Tensor picture(const Model& model, const Tensor& pixels) const;
};

}  // namespace kerf
