#include "kerf/models/export/export.h"

#include "kerf/base/error.h"
#include "kerf/base/json.h"
#include "kerf/base/require_free.h"
#include "kerf/base/text.h"

namespace kerf {
namespace {

std::string export_format_of(const fs::path& out) {
  const std::string extension = lowercase(out.extension().native());
  require<UsageError>(!out.empty(), "--out is missing: name a FILE.onnx or a FILE.safetensors");
  require<UsageError>(extension == ".onnx" || extension == ".safetensors",
                      "--out: expected a name that ends in .onnx or .safetensors, got {}", out);
  return extension.substr(1);
}

void check_may_export(const ExportOptions& options, const fs::path& source) {
  if (!fs::exists(options.out)) return;
  std::error_code absent;
  require(!fs::equivalent(options.out, source, absent), "{} is the model itself. Give another --out", options.out);
  require_free(options.out, options.overwrite);
}

// All that an ONNX graph does inside, and the weights alone do not.
std::string left_to_the_caller(const ModelSpec& spec) {
  std::string text = "it takes normalised images: its metadata has the mean and the deviation";
  if (spec.size) text += fmt::format("\nstretch them to {} first", to_text(*spec.size));
  if (spec.shrink > 1) text += fmt::format("\ndivide their sides by {} first", spec.shrink);
  if (spec.window && spec.window != spec.size) {
    text += fmt::format("\ngive it pieces of {}: on a larger image it may be far wrong", to_text(*spec.window));
  }
  return text;
}

}  // namespace

ModelSpec exported_spec(ModelSpec spec) {
  spec.training_data.clear();
  return spec;
}

void ExportOptions::declare(Settings& settings) {
  settings.add("out", out, "FILE", "the .onnx or .safetensors file to write");
  settings.add("overwrite", overwrite, "", "replace that file if it exists");
}

std::string Exported::text() const {
  const std::string wrote = fmt::format("wrote {} on {} to {}", spec.architecture, spec.encoder, file);
  if (format != "onnx") return wrote + "\n" + left_to_the_caller(spec);
  return fmt::format(
      "{}\nit takes image [batch, {}, height, width], as floats in the range of {} files, and gives "
      "logits [batch, {}, height, width]",
      wrote, spec.channels(), name_of(spec.image_dtype), spec.class_count());
}

std::string Exported::json() const {
  const nlohmann::ordered_json fields{{"file", file.native()},       {"format", format},
                                      {"model", spec.architecture},  {"encoder", spec.encoder},
                                      {"channels", spec.channels()}, {"classes", spec.classes}};
  return json_text(fields, 2);
}

Exported export_model(const ExportOptions& options) {
  const std::string format = export_format_of(options.out);
  const fs::path source = Model::file_of(options.run);
  check_may_export(options, source);
  const Model model = Model::load(source, {Device::cpu, DType::f32});
  if (format == "onnx") {
    write_file(options.out, to_onnx(model));
  } else {
    save_safetensors(options.out, to_state_dict(model));
  }
  return {options.out, format, model.spec()};
}

}  // namespace kerf
