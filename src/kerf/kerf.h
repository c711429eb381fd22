// kerf as a library. Each command is one call, whose options are a struct. A failure is a kerf::Error.
#pragma once

#include "kerf/base/error.h"
#include "kerf/base/version.h"

// Pixels in memory
#include "kerf/data/image_file.h"
#include "kerf/eval/segmenter.h"

// The commands
#include "kerf/data/check.h"
#include "kerf/eval/compare.h"
#include "kerf/eval/evaluate.h"
#include "kerf/eval/inspect/inspect.h"
#include "kerf/eval/predict.h"
#include "kerf/eval/score_sheet.h"
#include "kerf/eval/tune.h"
#include "kerf/models/export/export.h"
#include "kerf/train/adapt/adapt.h"
#include "kerf/train/demo.h"
#include "kerf/train/pretrain/pretrain.h"
#include "kerf/train/profile/profile.h"
#include "kerf/train/train.h"

// Networks and losses of one's own
#include "kerf/autograd/tape.h"
#include "kerf/models/registry.h"
#include "kerf/nn/transformer.h"
#include "kerf/tensor/labels.h"
