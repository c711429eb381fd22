#pragma once

namespace kerf {

enum class Activation { none, relu };

}  // namespace kerf
