// `kerf export`: a trained model as a file for other programs.
#pragma once

#include <string>

#include "kerf/base/settings.h"
#include "kerf/models/model.h"

namespace kerf {

/// What an exported file says of its model. It goes to other people, so it says nothing of the training data.
ModelSpec exported_spec(ModelSpec spec);

/// The bytes of an ONNX file, for any batch, height and width. It takes `image`, f32 NCHW in the range of the image
/// files, and gives `logits` of the same size. The normalisation and any resizing or windows are inside.
std::string to_onnx(const Model& model);

/// The model's tensors, and those that only the library that defines it has, so that it loads them with strict=True.
TensorFile to_state_dict(const Model& model);

struct ExportOptions {
  fs::path run;  ///< or a model file
  fs::path out;  ///< its extension picks the format: .onnx or .safetensors
  bool overwrite = false;

  void declare(Settings& settings);
};

struct Exported {
  fs::path file;
  std::string format;
  ModelSpec spec;

  std::string text() const;
  std::string json() const;
};

/// Never replaces the model that it reads, nor any other file unless it may overwrite.
Exported export_model(const ExportOptions& options);

}  // namespace kerf
