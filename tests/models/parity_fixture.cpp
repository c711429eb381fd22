#include "models/parity_fixture.h"

#include <algorithm>
#include <iterator>
#include <sstream>

#include "kerf/base/error.h"

namespace kerf {
namespace {

template <class T>
T next(std::istream& fields) {
  T value{};
  require(static_cast<bool>(fields >> value), "a line of the fixture lacks a field");
  return value;
}

Doubles rest(std::istream& fields) { return {std::istream_iterator<double>(fields), {}}; }

void read_line(std::istream& fields, ParityFixture& into) {
  const auto keyword = next<std::string>(fields);
  if (keyword == "model") {
    fields >> into.spec.architecture >> into.spec.encoder;
    into.spec.classes.resize(next<int>(fields));
  } else if (keyword == "images") {
    fields >> into.batch >> into.size.height >> into.size.width;
  } else if (keyword == "seed") {
    fields >> into.seed;
  } else if (keyword == "nudge") {
    std::map<int, float>& bias = into.nudges[next<std::string>(fields)];
    for (int channel = 0; fields >> channel;) bias[channel] = next<float>(fields);
  } else if (keyword == "training_logits") {
    into.training_logits = {.autocast_error = next<double>(fields), .sketch = rest(fields)};
  } else if (keyword == "inference_logits") {
    into.inference_logits = rest(fields);
  } else {
    const auto name = next<std::string>(fields);
    fields >> into.shapes[name];
    if (keyword == "gradient") into.gradients[name] = {next<double>(fields), next<double>(fields), rest(fields)};
  }
}

}  // namespace

ParityFixture ParityFixture::read(const std::string& name) {
  ParityFixture result;
  std::istringstream lines(read_file(fixture("models") / (name + ".txt")));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    read_line(fields, result);
  }
  return result;
}

std::vector<std::string> ParityFixture::names() {
  std::vector<std::string> stems;
  for (const auto& file : fs::directory_iterator(fixture("models"))) stems.push_back(file.path().stem());
  std::ranges::sort(stems);
  return stems;
}

}  // namespace kerf
