#include "kerf/autograd/fusion.h"

#include "kerf/autograd/trace.h"

namespace kerf {
namespace {

bool fusions_are_allowed = true;

}  // namespace

bool may_fuse() { return fusions_are_allowed && !Trace::is_active(); }

void allow_fusions(bool allowed) { fusions_are_allowed = allowed; }

}  // namespace kerf
