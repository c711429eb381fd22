// How labels lie in a tensor of u8, from the files to the loss.
//
//   one label a pixel     [..., H, W, 1]        the class, or kVoid
//   several a pixel       [..., H, W, classes]  0, 1 or kVoid
#pragma once

#include <cstdint>

namespace kerf {

/// A pixel that counts in no loss, gradient or score.
constexpr uint8_t kVoid = 255;
constexpr int kMaxClasses = 255;

/// A feature map's channels come in multiples of this: 16 bytes of bf16, the unit in which kernels load. Images and
/// logits are padded up to it with zeros.
constexpr int kChannelMultiple = 8;

}  // namespace kerf
