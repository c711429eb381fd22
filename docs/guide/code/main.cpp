// kerf_guide CHAPTER [KNOB=VALUE]... [--picture FILE.svg]
#include <algorithm>
#include <cmath>

#include "kerf/base/error.h"
#include "kerf/base/files.h"
#include "kerf/base/log.h"
#include "kerf/base/text.h"

#include "chapter.h"

namespace kerf::guide {
namespace {

void print_usage(const std::vector<Chapter>& chapters) {
  fmt::print("kerf_guide CHAPTER [KNOB=VALUE]... [--picture FILE.svg]\n\n");
  for (const Chapter& chapter : chapters) {
    fmt::print("  {:12}", chapter.name);
    for (const Knob& knob : chapter.knobs) fmt::print(" {}={}", knob.name, knob.usual);
    fmt::print("\n");
  }
}

template <class Named>
const Named& find_named(const std::vector<Named>& all, std::string_view kind, const std::string& name) {
  std::vector<std::string> names;
  for (const Named& candidate : all) {
    if (candidate.name == name) return candidate;
    names.push_back(candidate.name);
  }
  fail<UsageError>("there is no {} '{}'; {}", kind, name, suggest(name, names));
}

double value_for(const Knob& knob, const std::string& text) {
  const double value = parse_number<double>(text).value_or(NAN);
  require<UsageError>(knob.least <= value && value <= knob.most && (!knob.is_whole || value == std::round(value)),
                      "{}: expected a {}number from {} to {}, got '{}'", knob.name, knob.is_whole ? "whole " : "",
                      knob.least, knob.most, text);
  return value;
}

void run_chapter(const Chapter& chapter, std::span<const std::string> arguments) {
  Knobs knobs;
  for (const Knob& knob : chapter.knobs) knobs[knob.name] = knob.usual;
  fs::path picture;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] == "--picture" && i + 1 < arguments.size()) {
      picture = arguments[++i];
      continue;
    }
    const std::vector<std::string> parts = split(arguments[i], '=');
    require<UsageError>(parts.size() == 2, "expected KNOB=VALUE or --picture FILE.svg, got '{}'", arguments[i]);
    knobs[parts[0]] = value_for(find_named(chapter.knobs, "knob", parts[0]), parts[1]);
  }
  const Figure figure = chapter.run(knobs);
  if (picture.empty()) return;
  if (figure.is_empty()) {
    note("{} draws no picture", chapter.name);
  } else {
    write_file(picture, figure.svg());
  }
}

void run_guide(std::span<const std::string> arguments) {
  const std::vector<Chapter> chapters{tensors_chapter(),    tape_chapter(),   convolution_chapter(),
                                      batch_norm_chapter(), unet_chapter(),   dilation_chapter(),
                                      attention_chapter(),  losses_chapter(), unlabelled_chapter(),
                                      speed_chapter(),      gate_chapter()};
  if (arguments.empty() || arguments[0] == "--help") {
    print_usage(chapters);
  } else {
    run_chapter(find_named(chapters, "chapter", arguments[0]), arguments.subspan(1));
  }
}

}  // namespace
}  // namespace kerf::guide

int main(int argc, char** argv) try {
  kerf::guide::run_guide(std::vector<std::string>(argv + 1, argv + argc));
} catch (const kerf::Error& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return dynamic_cast<const kerf::UsageError*>(&error) != nullptr ? 2 : 1;
}
