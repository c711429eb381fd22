// While a Timeline exists, each operation of a step ends with a time stamp. The stamps are written on the device, so a
// captured step is timed as it really runs.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kerf/kernels/timeline/work.h"
#include "kerf/tensor/tensor.h"

namespace kerf {

/// What a convolution or an attention has to do, whichever kernel does it.
struct MatrixWork {
  std::vector<std::string> kernels;
  Work work;
};

/// One pass of one operation.
struct Span {
  std::string_view operation;
  Shape result;
  std::vector<const std::byte*> inputs;  ///< where they lie, which tells a parameter from a feature map
  double bytes = 0;                      ///< of all that goes in and comes out
  std::optional<int> forward;            ///< of a backward pass: the span of its forward pass
  MatrixWork matrices;
};

class Timeline {
 public:
  explicit Timeline(Device device);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline();

  /// This thread's, or null.
  static Timeline* active();

  void add_matrix_work(const std::string& kernel, Work work);
  /// All that was queued since the last span belongs to this one. Gives its index.
  int end_span(Span span);

  /// Runs a step, and gives the seconds of each of its spans, and then of what follows the last.
  std::vector<double> time(const std::function<void()>& step);
  /// Those of the last step that was not a replay.
  const std::vector<Span>& spans() const { return spans_; }
  /// Nsight shows these names for the spans of the steps to come.
  void name_spans(std::vector<std::string> names) { names_ = std::move(names); }

 private:
  void open_range(size_t index) const;

  Tensor stamps_;
  double stamp_seconds_ = 0;
  std::vector<Span> spans_;
  std::vector<Span> running_;
  MatrixWork pending_;
  std::vector<std::string> names_;
  Timeline* outer_;
};

}  // namespace kerf
