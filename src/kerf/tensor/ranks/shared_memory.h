// The transport between processes that kerf has started itself, on one machine. It needs no library.
#pragma once

#include "kerf/tensor/ranks/transport.h"

namespace kerf::ranks {

/// A file descriptor of memory for `count` ranks, which child processes inherit.
int create_shared_memory(int count);

std::unique_ptr<HostTransport> connect_shared_memory(int descriptor, Seat seat);

}  // namespace kerf::ranks
