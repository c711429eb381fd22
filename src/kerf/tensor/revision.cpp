#include "kerf/tensor/revision.h"

#include <atomic>

namespace kerf {
namespace {

std::atomic<uint64_t> latest_revision = 1;

}  // namespace

uint64_t current_revision() { return latest_revision; }

void advance_revision() { ++latest_revision; }

}  // namespace kerf
