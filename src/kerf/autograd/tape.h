// Reverse-mode differentiation. While a Tape exists, each operation notes on it how to pass a gradient from its result
// to its inputs. Tape::backward plays those notes from the last to the first.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "kerf/autograd/trace.h"
#include "kerf/autograd/var.h"

namespace kerf {

class Tape {
 public:
  /// Gets the result's gradient, and a sink for each input. It must write every sink that is not empty, in order.
  using Backward = std::function<void(const Tensor& dy, std::span<const GradSink> sinks)>;
  /// Is told of each gradient as soon as nothing on the tape can add to it any more. To read it, wait_for_side_work().
  using OnComplete = std::function<void(const Gradient&)>;

  /// Starts recording this thread's operations.
  Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  static bool is_recording();

  /// Gives `result` a gradient if any input has one, and notes `backward`. An input may be absent.
  static Var record(const OpCall& operation, Tensor result, std::span<const Var> inputs, Backward backward);

  /// Fills the gradients of everything that led to `weight * loss`, an f32 scalar. It empties the tape as it goes,
  /// which frees what each operation saved.
  void backward(const Var& loss, float weight = 1, const OnComplete& on_complete = {});
  /// The same from any result, whose gradient is given.
  void backward(const Var& result, const Tensor& gradient);

 private:
  struct Entry {
    std::string_view name;
    std::shared_ptr<Gradient> result;
    std::vector<std::shared_ptr<Gradient>> inputs;
    Backward backward;
  };

  void unwind(const OnComplete& on_complete);
  static void play(const Entry& entry);

  std::vector<Entry> entries_;
  Tape* outer_;
};

/// Tape::record for a fixed number of inputs: `backward` takes dy, and then a GradSink for each input.
template <size_t Count, class Backward>
Var record(const OpCall& operation, Tensor result, const Var (&inputs)[Count], Backward backward) {
  return Tape::record(operation, std::move(result), inputs,
                      [backward = std::move(backward)](const Tensor& dy, std::span<const GradSink> sinks) {
                        [&]<size_t... Index>(std::index_sequence<Index...>) {
                          backward(dy, sinks[Index]...);
                        }(std::make_index_sequence<Count>());
                      });
}

}  // namespace kerf
