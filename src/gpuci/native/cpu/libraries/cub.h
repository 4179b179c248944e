// CUB may be included. A use stops the preprocessor at its line, and that skips the file.
#ifndef GPUCI_CPU_CUB_H
#define GPUCI_CPU_CUB_H
// Programs rely on the real headers to bring these in.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <iostream>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#pragma GCC poison cub hipcub
#endif
