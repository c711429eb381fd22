// What carries values between ranks. The MPI module sees nothing else of kerf, so this header needs no library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "kerf/tensor/dtype.h"

namespace kerf::ranks {

/// A rank among the others.
struct Seat {
  int index = 0;
  int count = 1;
};

struct Values {
  void* data;
  int64_t count;
  DType dtype;  ///< f32, f64 or i64
};

/// The operations of tensor/ranks.h, on the memory of one kind of device.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual void sum(Values values) = 0;
  virtual void start_sum(Values values) = 0;
  virtual void finish_sums() = 0;
  virtual void gather(const void* own, void* all, size_t bytes_each) = 0;
};

/// The transport between the hosts, through which the ranks also find each other: MPI, or shared memory.
class HostTransport : public Transport {
 public:
  /// Ends every rank.
  [[noreturn]] virtual void abort(int status) = 0;

  Seat in_job;
  Seat on_machine;
};

/// The transport between the cards. Like tensor/gpu.h, it has three forms: NCCL in gpu_nccl.cpp, a refusal in
/// gpu_absent.cpp, and the emulator's.
std::unique_ptr<Transport> connect_cards(HostTransport& hosts);
/// How many this process can see.
int visible_cards();

}  // namespace kerf::ranks

/// All that the MPI module exports. The caller owns the result.
extern "C" kerf::ranks::HostTransport* kerf_connect_mpi();
