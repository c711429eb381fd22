// Sums over the pixels of each image: sum_rows, with the images side by side as further columns.
#pragma once

#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/launch/sum_rows.cuh"

namespace kerf::kernels {

template <class Term>
struct ImageTerms {
  Term term;
  Divisor packs;

  KERF_HOST_DEVICE Terms<1> operator()(int64_t pixel, int column) const {
    const int image = static_cast<int>(packs.divide(column));
    return Terms<1>{{term(image, static_cast<int>(pixel), column - image * packs.value)}};
  }
};

template <class T>
struct WriteImageSum {
  SinkWriter<T> sums;

  KERF_HOST_DEVICE void operator()(int index, Totals<1> totals) const {
    sums.write(index, static_cast<float>(totals.of[0]));
  }
};

/// `sums` is [..., channels], a row of T for each image. term(image, pixel within it, pack) returns a Pack.
template <class T, class Term>
void sum_each_image(int64_t pixels, const Term& term, const GradSink& sums) {
  if (!sums) return;
  const Grid images = Grid::of_packs(sums.tensor);
  sum_rows(sums.tensor.device(), {pixels, static_cast<int>(images.rows) * images.columns},
           ImageTerms<Term>{term, images.columns}, WriteImageSum<T>{sums});
}

}  // namespace kerf::kernels
