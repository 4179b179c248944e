// Internal. Included ahead of every source. What a system header includes counts as a system header
// too, so the harness is not held to the user's warning flags.
#pragma GCC system_header
#include "gpuci.h"
