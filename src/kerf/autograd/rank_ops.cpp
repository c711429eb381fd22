#include "kerf/autograd/rank_ops.h"

#include "kerf/autograd/tape.h"
#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/tensor/ranks.h"

namespace kerf {

Var gather_rows(const Var& x) {
  if (!ranks::are_joined()) return x;
  const int64_t rows = x.value().shape()[0];
  return record("gather_rows", ranks::gather(x.value()), {x}, [rows](const Tensor& dy, const GradSink& dx) {
    const Tensor total = dy.clone();
    ranks::sum(total);
    kernels::scale_into(dx, total.slice(ranks::index() * rows, rows));
  });
}

Var mean_over_ranks(const Var& loss) {
  if (!ranks::are_joined()) return loss;
  const float share = 1 / static_cast<float>(ranks::count());
  const Tensor mean = Tensor::empty_like(loss.value());
  kernels::scale_into({mean}, loss.value(), share);
  ranks::sum(mean);
  return record("mean_over_ranks", mean, {loss},
                [share](const Tensor& dy, const GradSink& dloss) { kernels::scale_into(dloss, dy, share); });
}

}  // namespace kerf
