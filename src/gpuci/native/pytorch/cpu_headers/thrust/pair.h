// As much of Thrust as PyTorch's reductions are built on.
#pragma once
#include <utility>

namespace thrust {
using std::make_pair, std::pair;
}
