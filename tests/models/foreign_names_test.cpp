// Weights under other libraries' names give those libraries' results. fixtures/foreign_names.py describes the files.
#include <iterator>
#include <sstream>

#include "kerf/models/registry.h"
#include "kerf/models/weights/pretrained.h"

#include "support/seeded.h"

namespace kerf {
namespace {

constexpr uint64_t kSeed = 1;
constexpr int kClasses = 8;

template <class T>
std::vector<T> rest_of(std::istream& fields) {
  return {std::istream_iterator<T>(fields), {}};
}

NamedTensors seeded_tensors(std::istream& lines) {
  NamedTensors tensors;
  for (std::string line, name; std::getline(lines, line);) {
    std::istringstream fields(line);
    fields >> name;
    tensors[name] = seeded::values(name, Shape(rest_of<int64_t>(fields)), kSeed);
  }
  return tensors;
}

/// The last feature map of a copy of the model's encoder.
Tensor features_of(const Model& model, const Tensor& images) {
  nn::ParameterStore store;
  const std::unique_ptr<Encoder> encoder = find_encoder(model.spec().encoder)(nn::Scope(store), {});
  store.allocate(Device::cpu, DType::f32);
  for (const nn::Parameter& parameter : store.all()) {
    parameter.assign(model.parameters().find(model.network().encoder_prefix() + parameter.name())->values());
  }
  return (*encoder)(images).back().value();
}

using ForeignNames = testing::TestWithParam<std::string>;

TEST_P(ForeignNames, GiveTheLibrarysResults) {
  std::istringstream lines(read_file(fixture("foreign_names") / (GetParam() + ".txt")));
  std::string heading;
  std::getline(lines, heading);
  std::istringstream fields(heading);
  ModelSpec spec{.classes = std::vector<std::string>(kClasses)};
  std::string kind;
  fields >> spec.architecture >> spec.encoder >> kind;
  const Doubles expected = rest_of<double>(fields);

  const TemporaryFolder folder;
  save_safetensors(folder / "model.safetensors", {seeded_tensors(lines)});
  const Model model(spec, {Device::cpu, DType::f32});
  model.parameters().initialize(0, pretrained_weights(model, folder.path()));

  const Tensor images = seeded::images(1, {64, 96}, kSeed, {Device::cpu, DType::f32});
  const Tensor output = kind == "logits" ? model.network()(images).main.resized().value() : features_of(model, images);
  EXPECT_LE(relative_error(seeded::sketch(to_doubles(output), expected.size()), expected), 1e-4);
}

INSTANTIATE_TEST_SUITE_P(, ForeignNames,
                         testing::Values("transformers_resnet", "transformers_segformer",
                                         "transformers_segformer_in_memory", "timm_pvt"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace kerf
