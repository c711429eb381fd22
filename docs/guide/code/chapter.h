#pragma once

#include <map>
#include <string>
#include <vector>

#include "figure.h"

namespace kerf::guide {

/// A number that the reader may change, as NAME=VALUE on the command line.
struct Knob {
  std::string name;
  double usual = 0;
  double least = 0;
  double most = 0;
  bool is_whole = false;
};

using Knobs = std::map<std::string, double>;

/// A chapter's program prints what the page shows, and gives its picture. It prints no digit that depends on the CPU.
struct Chapter {
  std::string name;
  Figure (*run)(const Knobs&);
  std::vector<Knob> knobs;
};

Chapter tensors_chapter();
Chapter tape_chapter();
Chapter convolution_chapter();
Chapter batch_norm_chapter();
Chapter unet_chapter();
Chapter dilation_chapter();
Chapter attention_chapter();
Chapter losses_chapter();
Chapter unlabelled_chapter();
Chapter speed_chapter();
/// The worked example of docs/architecture.md.
Chapter gate_chapter();

}  // namespace kerf::guide
