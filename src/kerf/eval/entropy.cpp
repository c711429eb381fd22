#include "kerf/eval/entropy.h"

#include <algorithm>
#include <bit>

namespace kerf {
namespace {

// The bits of a positive float ascend with its value, so their top ones make bins on a logarithmic scale.
constexpr int kDroppedBits = 16;
constexpr int leading_bits(float value) { return std::bit_cast<int32_t>(value) >> kDroppedBits; }

constexpr int kFirstBin = leading_bits(0x1p-64f);
constexpr int kLastBin = leading_bits(8.f);  // above ln(kMaxClasses)

int bin_of(float entropy) { return std::clamp(leading_bits(entropy), kFirstBin, kLastBin) - kFirstBin; }
float end_of_bin(int bin) { return std::bit_cast<float>((kFirstBin + bin + 1) << kDroppedBits); }

}  // namespace

EntropyHistogram::EntropyHistogram() : bins_(kLastBin - kFirstBin + 1) {}

void EntropyHistogram::add(const Readout& readout, const Tensor& truth) {
  const std::span entropies = readout.entropy.span<float>();
  const std::span predicted = readout.labels.span<uint8_t>();
  const std::span labels = truth.span<uint8_t>();
  for (size_t at = 0; at < labels.size(); ++at) {
    if (labels[at] == kVoid) continue;
    Bin& bin = bins_[bin_of(entropies[at])];
    ++bin.pixels;
    bin.errors += predicted[at] != labels[at];
  }
}

void EntropyHistogram::add(const EntropyHistogram& other) {
  for (size_t bin = 0; bin < bins_.size(); ++bin) {
    bins_[bin].pixels += other.bins_[bin].pixels;
    bins_[bin].errors += other.bins_[bin].errors;
  }
}

void EntropyHistogram::add(float entropy) { ++bins_[bin_of(entropy)].pixels; }

float EntropyHistogram::bound_of(double share) const {
  double wanted = 0;
  for (const Bin& bin : bins_) wanted += bin.pixels;
  wanted *= share;
  int index = 0;
  for (int64_t below = bins_.front().pixels; below < wanted;) below += bins_[++index].pixels;
  return end_of_bin(index);
}

std::vector<EntropyQuartile> EntropyHistogram::quartiles() const {
  double quarter = 0;
  for (const Bin& bin : bins_) quarter += bin.pixels / 4.0;
  if (quarter == 0) return {};

  std::vector<EntropyQuartile> quartiles(4);
  double before = 0;
  for (int index = 0; index < std::ssize(bins_); ++index) {
    const Bin& bin = bins_[index];
    for (int part = 0; part < 4; ++part) {
      const double shared = std::min(before + bin.pixels, (part + 1) * quarter) - std::max(before, part * quarter);
      if (shared <= 0) continue;
      quartiles[part].up_to = end_of_bin(index);
      quartiles[part].error_rate += shared / quarter * bin.errors / bin.pixels;
    }
    before += bin.pixels;
  }
  return quartiles;
}

}  // namespace kerf
