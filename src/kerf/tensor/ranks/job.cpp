#include "kerf/tensor/ranks/job.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include <omp.h>

#include "kerf/base/error.h"
#include "kerf/base/files.h"
#include "kerf/base/log.h"
#include "kerf/base/shared_library.h"
#include "kerf/base/text.h"
#include "kerf/tensor/ranks.h"
#include "kerf/tensor/ranks/launcher.h"

namespace kerf::ranks {
namespace {

struct Job {
  std::unique_ptr<HostTransport> hosts;
  std::unique_ptr<Transport> cards;
  bool is_under_mpi = false;
};

// Only leave() destroys it. Doing so waits for the other ranks, which a process that exits early must not.
Job* job = nullptr;

Transport& transport(Device device) {
  if (device == Device::cpu) return *job->hosts;
  require(job->cards != nullptr, "the ranks' cards are not connected; choose_device() does that");
  return *job->cards;
}

Values summable(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (dtype != DType::f32 && dtype != DType::f64 && dtype != DType::i64) fail_on_dtype(dtype);
  return {tensor.bytes(), tensor.numel(), dtype};
}

// Beside the program in a build, in lib/kerf once it is installed, or wherever the loader looks.
fs::path mpi_module() {
  const char* name = "libkerf_mpi.so";
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  for (const fs::path& folder : {programs, programs / "../lib/kerf"}) {
    if (fs::exists(folder / name)) return folder / name;
  }
  return name;
}

std::unique_ptr<HostTransport> connect_mpi(int copies) {
  const std::string way_on = fmt::format(
      "A launcher has started {} copies of kerf, which need MPI to train together. Build kerf against the launcher's "
      "MPI, or on one machine use --gpus without a launcher. For independent copies, set KERF_ALONE=1",
      copies);
  // Open MPI then ends the process itself, with advice on how to build it.
  if (std::getenv("SLURM_STEP_ID") != nullptr && std::getenv("PMIX_RANK") == nullptr &&
      std::getenv("PMI_RANK") == nullptr) {
    warn("srun has not set up MPI. If that fails to start, use srun --mpi=pmix");
  }
  const SharedLibrary library(mpi_module(), "MPI", way_on);
  std::unique_ptr<HostTransport> hosts(library.function<decltype(kerf_connect_mpi)>("kerf_connect_mpi")());
  require(hosts->in_job.count == copies,
          "MPI connects only {} process(es): the launcher belongs to another MPI, or srun needs --mpi=pmix. {}",
          hosts->in_job.count, way_on);
  return hosts;
}

void share_the_cores() {
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return;
  // A launcher may have bound this rank to fewer.
  const int share = static_cast<int>(std::thread::hardware_concurrency()) / on_machine().count;
  omp_set_num_threads(std::clamp(share, 1, omp_get_num_procs()));
}

}  // namespace

int launched_copies() {
  if (std::getenv("KERF_ALONE") != nullptr) return 1;
  // Open MPI, MPICH and its relatives, and srun. Within a Slurm job, mpirun's count is the one that holds.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(name)) return parse_number<int>(value).value_or(1);
  }
  return 1;
}

void join() {
  if (job != nullptr) return;
  if (std::unique_ptr<HostTransport> siblings = connect_to_siblings()) {
    job = new Job{.hosts = std::move(siblings)};
  } else if (launched_copies() > 1) {
    job = new Job{.hosts = connect_mpi(launched_copies()), .is_under_mpi = true};
  } else {
    return;
  }
  share_the_cores();
  if (!is_first()) silence_log();
}

void leave() { delete std::exchange(job, nullptr); }

void abort(std::string_view error, int status) {
  // Most errors strike all ranks. Then the first reports it and ends the job, while the others still wait here.
  if (!is_first()) std::this_thread::sleep_for(std::chrono::seconds(3));
  const std::string where = is_first() ? "" : fmt::format("rank {} of {}: ", index(), count());
  std::fputs(fmt::format("error: {}{}\n", where, error).c_str(), stderr);
  job->hosts->abort(status);
  std::abort();
}

Seat on_machine() { return are_joined() ? job->hosts->on_machine : Seat{}; }

int own_card() {
  const bool was_given_one = are_joined() && job->is_under_mpi && visible_cards() == 1;  // as by --gpus-per-task=1
  return was_given_one ? 0 : on_machine().index;
}

void connect(Device device) {
  if (!are_joined() || job->cards != nullptr) return;
  const auto with_cards = std::ranges::count(gather_values(device), Device::cuda);
  if (with_cards == 0) return;
  require(with_cards == count(), "only {} of the {} ranks can use a GPU; --device cuda says why", with_cards, count());
  job->cards = connect_cards(*job->hosts);
}

// ---- tensor/ranks.h ----

bool are_joined() { return job != nullptr; }
int count() { return are_joined() ? job->hosts->in_job.count : 1; }
int index() { return are_joined() ? job->hosts->in_job.index : 0; }

void sum(const Tensor& values) {
  if (are_joined()) transport(values.device()).sum(summable(values));
}

void start_sum(const Tensor& values) {
  if (are_joined()) transport(values.device()).start_sum(summable(values));
}

void finish_sums(Device device) {
  if (are_joined()) transport(device).finish_sums();
}

void copy_from_first(const Tensor& values) {
  if (!is_first()) values.fill_bytes(0);
  sum(values);
}

Tensor gather(const Tensor& own) {
  if (!are_joined()) return own;
  Tensor all = Tensor::empty(own.shape().with(0, own.shape()[0] * count()), own.dtype(), own.device());
  transport(own.device()).gather(own.bytes(), all.bytes(), own.byte_count());
  return all;
}

bool any(bool holds) { return std::ranges::count(gather_values<int>(holds ? 1 : 0), 1) > 0; }

void wait_for_all() { any(false); }

}  // namespace kerf::ranks
