// export_cases FOLDER: for compare.py, exports each case with seeded weights, and writes kerf's logits beside it.
#include "kerf/autograd/ops.h"
#include "kerf/base/log.h"
#include "kerf/models/export/export.h"

#include "export/cases.h"
#include "support/seeded.h"

namespace kerf {
namespace {

// Every library takes the first. The last is smaller than some filters of a transformer.
constexpr Nhwc kBatches[] = {{1, 96, 128}, {2, 77, 45}, {3, 32, 37}};

TensorFile results_of(const Model& model) {
  TensorFile results;
  for (Nhwc shape : kBatches) {
    shape.c = model.spec().channels();
    const Tensor images = Tensor::empty(shape, DType::u8);
    Random random(shape.n);
    for (uint8_t& value : images.span<uint8_t>()) value = random.below(256);
    results.tensors[fmt::format("images{}", shape.n)] = images;
    results.tensors[fmt::format("logits{}", shape.n)] =
        resize(model.logits(images), shape.size(), Interpolation::bilinear).value();
  }
  return results;
}

void write_cases(const fs::path& folder) {
  for (const auto& [name, spec] : export_cases()) {
    const Model model(spec, {Device::cpu, DType::f32});
    seeded::set_weights(model.parameters(), 1);
    write_file(folder / name / "model.onnx", to_onnx(model));
    save_safetensors(folder / name / "model.safetensors", to_state_dict(model));
    save_safetensors(folder / name / "results.safetensors", results_of(model));
  }
}

}  // namespace
}  // namespace kerf

int main(int argc, char** argv) try {
  kerf::write_cases(argc == 2 ? argv[1] : "export_cases");
  return 0;
} catch (const std::exception& error) {
  kerf::log_line(error.what());
  return 1;
}
