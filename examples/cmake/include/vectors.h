#pragma once

#include <vector>

// Both run on the GPU, and throw std::runtime_error if CUDA reports an error.
std::vector<float> scale(const std::vector<float>& values, float factor);
float sum(const std::vector<float>& values);
