#include "kerf/autograd/contrast_ops.h"

#include "kerf/autograd/tape.h"
#include "kerf/base/error.h"

namespace kerf {

Var normalize_rows(const Var& x) {
  const Tensor y = Tensor::empty(x.value().shape(), DType::f32, x.value().device());
  kernels::normalize_rows(x.value(), y);
  return record("normalize_rows", y, {x},
                [x = x.value()](const Tensor& dy, const GradSink& dx) { kernels::normalize_rows_backward(x, dy, dx); });
}

Var contrastive_loss(const Var& queries, const Var& candidates, const ContrastOptions& options) {
  require(queries.nhwc().c == candidates.nhwc().c, "contrastive_loss: queries of {} values, and candidates of {}",
          queries.nhwc().c, candidates.nhwc().c);
  require(options.pairings.byte_count() == queries.nhwc().n * sizeof(ContrastPairing),
          "contrastive_loss: expected a pairing for each of the {} queries", queries.nhwc().n);
  const kernels::Contrast saved = kernels::contrast(queries.value(), candidates.value(), options);
  return record("contrastive_loss", saved.value, {queries, candidates},
                [saved](const Tensor& dloss, const GradSink& dqueries, const GradSink& dcandidates) {
                  kernels::contrast_backward(saved, dloss, dqueries, dcandidates);
                });
}

}  // namespace kerf
