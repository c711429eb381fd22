// MPI's implementations share no binary interface. So this file alone is compiled against one, into libkerf_mpi.so,
// which kerf loads when a launcher has started it. MPI's own handler ends the job on any error.
#include <cstdlib>
#include <vector>

#include <mpi.h>

#include "kerf/tensor/ranks/transport.h"

namespace kerf::ranks {
namespace {

Seat seat_in(MPI_Comm group) {
  Seat seat;
  MPI_Comm_rank(group, &seat.index);
  MPI_Comm_size(group, &seat.count);
  return seat;
}

MPI_Datatype mpi_type(DType dtype) {
  if (dtype == DType::f32) return MPI_FLOAT;
  return dtype == DType::f64 ? MPI_DOUBLE : MPI_INT64_T;
}

class Mpi : public HostTransport {
 public:
  Mpi() {
    int granted = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
    in_job = seat_in(MPI_COMM_WORLD);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, in_job.index, MPI_INFO_NULL, &machine);
    on_machine = seat_in(machine);
    MPI_Comm_free(&machine);
  }
  ~Mpi() override { MPI_Finalize(); }

  void sum(Values values) override {
    MPI_Allreduce(MPI_IN_PLACE, values.data, static_cast<int>(values.count), mpi_type(values.dtype), MPI_SUM,
                  MPI_COMM_WORLD);
  }

  void start_sum(Values values) override {
    MPI_Iallreduce(MPI_IN_PLACE, values.data, static_cast<int>(values.count), mpi_type(values.dtype), MPI_SUM,
                   MPI_COMM_WORLD, &started_.emplace_back());
  }

  void finish_sums() override {
    MPI_Waitall(static_cast<int>(started_.size()), started_.data(), MPI_STATUSES_IGNORE);
    started_.clear();
  }

  void gather(const void* own, void* all, size_t bytes_each) override {
    const auto bytes = static_cast<int>(bytes_each);
    MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, MPI_COMM_WORLD);
  }

  [[noreturn]] void abort(int status) override {
    MPI_Abort(MPI_COMM_WORLD, status);
    std::_Exit(status);
  }

 private:
  std::vector<MPI_Request> started_;
};

}  // namespace
}  // namespace kerf::ranks

kerf::ranks::HostTransport* kerf_connect_mpi() { return new kerf::ranks::Mpi; }
