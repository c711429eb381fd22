// A ladder solves one problem again and again, from the naive kernel to the shipped one, with one more idea on each
// rung. The tests, kerf_bench and kerf_traffic all walk the list that all_ladders() gives. docs/ladders.md is the
// manual.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kerf/kernels/timeline/work.h"
#include "kerf/tensor/tensor.h"

namespace kerf::ladders {

/// A result, and what each of its elements should be in fp64.
struct Expectation {
  Tensor result;
  DType precision;  ///< what it may be rounded to
  std::function<double(int64_t)> definition;
};

/// A rung, bound to tensors of its own on the GPU.
struct Attempt {
  std::function<void()> run;
  std::vector<Expectation> expected;  ///< after the first run

  /// Throws unless a few hundred elements of each result are right.
  void check_samples() const;
};

struct Rung {
  std::string idea;
  int architecture;  ///< of the oldest card that runs it
  std::function<Attempt()> prepare;
};

/// What any kernel has to do for a problem.
struct Least {
  Work work;
  double written_bytes;  ///< of the work's bytes
};

struct Ladder {
  std::string name;
  std::string problem;  ///< its sizes, in words
  Least least;
  std::vector<Rung> rungs;
  std::optional<Rung> cudnn;
};

/// Logits, of which the first `classes` channels count.
struct LogitsShape {
  Nhwc size;
  int classes;
};

/// The size of each ladder's problem.
struct Shapes {
  struct Convolution {
    Nhwc input;
    int filters;
  };
  struct Attention {
    int images;
    int queries;
    int keys;
    int heads;
  };

  Convolution convolution;
  Nhwc batch_norm;
  Attention attention;
  LogitsShape softmax_entropy;
  LogitsShape dice_bce;
  LogitsShape iou;
};

/// None in a build without GPU kernels.
std::vector<Ladder> all_ladders(const Shapes& shapes);

}  // namespace kerf::ladders
