// Radix selection. Floats that are not negative order as their bits do, so an answer is found one hexadecimal digit at
// a time, by counting the values below each of the 16 candidates. Nothing is sorted or moved.
#include <cstring>

#include "kerf/kernels/launch/sum_rows.cuh"
#include "kerf/kernels/select/order_statistics.h"

namespace kerf::kernels {
namespace {

constexpr int kDigitBits = 4;
constexpr int kDigits = 1 << kDigitBits;
constexpr int kDigitsPerLane = kDigits / kPack;
constexpr int kFirstShift = 32 - kDigitBits;
constexpr uint32_t kSignBit = 1U << 31;

struct Search {
  const float* values;
  int* places;
  uint32_t* answers;  ///< the digits found so far
  int* below;         ///< [places, kDigits]
  int shift;          ///< of the next digit

  KERF_HOST_DEVICE uint32_t candidate(int answer, int digit) const {
    return answers[answer] | static_cast<uint32_t>(digit) << shift;
  }
};

struct CountBelow {
  Search search;

  KERF_HOST_DEVICE Terms<kDigitsPerLane> operator()(int64_t index, int answer) const {
    const float value = search.values[index];
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof(bits));
    const uint32_t key = value < 0 ? ~0U : bits & ~kSignBit;
    Terms<kDigitsPerLane> terms;
#pragma unroll
    for (int digit = 0; digit < kDigits; ++digit) {
      terms.of[digit % kDigitsPerLane][digit / kDigitsPerLane] = key < search.candidate(answer, digit) ? 1 : 0;
    }
    return terms;
  }
};

struct KeepCounts {
  Search search;

  KERF_HOST_DEVICE void operator()(int lane, Totals<kDigitsPerLane> totals) const {
#pragma unroll
    for (int i = 0; i < kDigitsPerLane; ++i) search.below[lane * kDigitsPerLane + i] = static_cast<int>(totals.of[i]);
  }
};

struct ChooseDigit {
  Search search;

  KERF_HOST_DEVICE void operator()(int64_t answer, int /*column*/) const {
    const int* below = search.below + answer * kDigits;
    int& place = search.places[answer];
    if (search.shift == kFirstShift) place = std::min(place, below[kSignBit >> kFirstShift] - 1);
    int digit = 0;
    while (digit + 1 < kDigits && below[digit + 1] <= place) ++digit;
    search.answers[answer] = search.candidate(static_cast<int>(answer), digit);
  }
};

}  // namespace

Tensor order_statistics(const Tensor& values, const Tensor& places) {
  const Device device = values.device();
  const auto count = static_cast<int>(places.numel());
  Tensor answers = Tensor::zeros(places.shape(), DType::f32, device);
  const Tensor clamped = places.clone();
  const Tensor below = Tensor::empty({count, kDigits}, DType::i32, device);
  for (int shift = kFirstShift; shift >= 0; shift -= kDigitBits) {
    const Search search{values.data<float>(), clamped.data<int>(), reinterpret_cast<uint32_t*>(answers.bytes()),
                        below.data<int>(), shift};
    sum_rows(device, {values.numel(), count}, CountBelow{search}, KeepCounts{search});
    for_each(device, {count}, ChooseDigit{search});
  }
  return answers;
}

}  // namespace kerf::kernels
