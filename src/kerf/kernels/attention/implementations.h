// Each family of attention kernels gives its entries for the list, the preferred first.
#pragma once

#include <vector>

#include "kerf/kernels/attention/attention.h"

namespace kerf::kernels {

std::vector<AttentionImplementation> mma_attention();
std::vector<AttentionImplementation> plain_cuda_attention();
std::vector<AttentionImplementation> cpu_attention();

}  // namespace kerf::kernels
