// How a process becomes one of the ranks of tensor/ranks.h, and how it ends.
#pragma once

#include <string_view>

#include "kerf/tensor/device.h"
#include "kerf/tensor/ranks/transport.h"

namespace kerf::ranks {

/// How many copies of this process mpirun or srun has started. It is 1 without a launcher, or if KERF_ALONE is set.
int launched_copies();

/// Joins the other processes that mpirun, srun or launch() has started, if there are any; an Error if they cannot be
/// reached. The ranks on a machine share its cores, and all but the first fall silent.
void join();
/// After all work has succeeded.
void leave();
/// Prints the error, and ends every rank.
[[noreturn]] void abort(std::string_view error, int status);

/// This rank among those that share its machine.
Seat on_machine();
/// Which of the visible cards is this rank's, counted from the first that the job may use.
int own_card();
/// All ranks call it once they have chosen their device. It connects the cards.
void connect(Device device);

}  // namespace kerf::ranks
