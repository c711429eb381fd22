#include "kerf/kernels/matrix/widest.h"

namespace kerf::kernels {
namespace {

bool is_avx512_allowed = true;

}  // namespace

void allow_avx512(bool allowed) { is_avx512_allowed = allowed; }

#ifdef KERF_AVX512
// Every CPU with AVX-512 BW has F, VL and DQ too.
bool uses_avx512() { return is_avx512_allowed && __builtin_cpu_supports("avx512bw"); }
bool cpu_multiplies_bf16() { return uses_avx512() && __builtin_cpu_supports("avx512bf16"); }
#else
bool uses_avx512() { return false; }
bool cpu_multiplies_bf16() { return false; }
#endif

}  // namespace kerf::kernels
