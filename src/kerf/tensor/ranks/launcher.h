// Starts ranks on this machine, for users who have no mpirun or srun.
#pragma once

#include <string>
#include <vector>

#include "kerf/tensor/ranks/transport.h"

namespace kerf::ranks {

/// Runs this program again `count` times with `arguments`, and gives the job's exit status. When a rank fails or dies,
/// the others are ended. Ctrl-C and SIGTERM are passed on, and no rank outlives this process.
int launch(int count, const std::vector<std::string>& arguments);

/// In a process that launch() has started, its way to the others. Otherwise null.
std::unique_ptr<HostTransport> connect_to_siblings();

}  // namespace kerf::ranks
