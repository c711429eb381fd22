// The processes that train one model together. Each is a rank, with a device of its own and an equal part of every
// batch. A process that has joined no job (ranks/job.h) is the only rank, and then nothing here does any work.
//
// All ranks must make the same calls in the same order. On a GPU a call on a tensor is queued like a kernel, so a graph
// can capture it.
#pragma once

#include <cstring>
#include <type_traits>
#include <vector>

#include "kerf/tensor/tensor.h"

namespace kerf::ranks {

/// Whether there is a job, even one of a single rank.
bool are_joined();
int count();
/// This process's, from 0.
int index();
/// The first rank alone writes files and speaks to the user.
inline bool is_first() { return index() == 0; }

/// A batch is cut into equal parts: first among the passes whose gradients are accumulated, then among the ranks.
/// This is the part that this rank takes in a pass.
inline int part_of_batch(int pass) { return pass * count() + index(); }

/// Replaces f32, f64 or i64 values with their sums over the ranks. All get the same bits.
void sum(const Tensor& values);
/// The same beside the work that follows, which must neither touch nor free `values` until finish_sums().
void start_sum(const Tensor& values);
void finish_sums(Device device);

/// Gives every rank the first one's values, of a type that can be summed.
void copy_from_first(const Tensor& values);

/// Every rank's tensor, joined along the first axis in the order of the ranks.
Tensor gather(const Tensor& own);

/// Every rank's value.
template <class T>
  requires std::is_trivially_copyable_v<T>
std::vector<T> gather_values(const T& own) {
  const Tensor bytes = Tensor::empty({sizeof(T)}, DType::u8);
  bytes.upload(std::as_bytes(std::span(&own, 1)));
  std::vector<T> all(count());
  std::memcpy(all.data(), gather(bytes).bytes(), all.size() * sizeof(T));
  return all;
}

/// Whether it holds on any rank.
bool any(bool holds);
void wait_for_all();

}  // namespace kerf::ranks
