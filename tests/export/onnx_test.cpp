// What ONNX's own library says of our files. compare.py runs them.
#include <gmock/gmock.h>
#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>

#include "kerf/autograd/ops.h"
#include "kerf/autograd/tape.h"
#include "kerf/models/export/export.h"
#include "kerf/models/export/onnx_translation.h"

#include "export/cases.h"
#include "support/support.h"

namespace kerf {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

onnx::ModelProto exported(const ModelSpec& spec) {
  onnx::ModelProto proto;
  EXPECT_TRUE(proto.ParseFromString(to_onnx(Model(spec, {Device::cpu, DType::f32}))));
  return proto;
}

std::vector<std::string> signature_of(const onnx::ValueInfoProto& value) {
  std::vector<std::string> words{value.name()};
  for (const auto& axis : value.type().tensor_type().shape().dim()) {
    words.push_back(axis.has_dim_param() ? axis.dim_param() : std::to_string(axis.dim_value()));
  }
  return words;
}

TEST(Onnx, TheCheckerAcceptsEveryModel) {
  const onnx::ShapeInferenceOptions strictly(/*check_type_val=*/true, /*strict_mode_val=*/1);
  for (const auto& [name, spec] : export_cases()) {
    onnx::ModelProto proto = exported(spec);
    EXPECT_NO_THROW(onnx::checker::check_model(proto)) << name;
    EXPECT_NO_THROW(onnx::shape_inference::InferShapes(proto, onnx::OpSchemaRegistry::Instance(), strictly)) << name;
  }
}

TEST(Onnx, NamesItsAxesAndClassesButNotItsTrainingData) {
  const onnx::ModelProto proto = exported({.architecture = "pspnet",
                                           .encoder = "resnet18",
                                           .classes = {"road", "\"sky\""},
                                           .training_data = {{"images", {"/home/someone/*.png"}}}});
  EXPECT_THAT(signature_of(proto.graph().input(0)), ElementsAre("image", "batch", "3", "height", "width"));
  EXPECT_THAT(signature_of(proto.graph().output(0)), ElementsAre("logits", "batch", "2", "height", "width"));
  Metadata metadata;
  for (const auto& entry : proto.metadata_props()) metadata[entry.key()] = entry.value();
  EXPECT_EQ(metadata["classes"], R"(["road","\"sky\""])");
  EXPECT_EQ(proto.SerializeAsString().find("someone"), std::string::npos);
}

std::string refusal_of(const std::function<void(const Var&)>& network) {
  const Tensor input = Tensor::zeros({1, 4, 4, 8}, DType::f32);
  const Trace trace;
  network(input);
  OnnxMaps graph;
  const nn::ParameterStore parameters;
  OnnxTranslation translation(graph, parameters, input, graph.from_nchw(OnnxGraph::kInput, 8));
  return error_of([&] { translation.add(trace.steps().at(0)); });
}

TEST(Onnx, RefusesWhatItCannotSayForEverySize) {
  EXPECT_EQ(refusal_of([](const Var& x) { resize(x, x.size() / 2, Interpolation::nearest); }), "no error");
  EXPECT_THAT(refusal_of([](const Var& x) { resize(x, {2, 2}, Interpolation::nearest); }), HasSubstr("one size only"));
  EXPECT_THAT(refusal_of([](const Var& x) { record("mine", x.value(), {x}, [](const Tensor&, const GradSink&) {}); }),
              HasSubstr("operation mine"));
}

}  // namespace
}  // namespace kerf
