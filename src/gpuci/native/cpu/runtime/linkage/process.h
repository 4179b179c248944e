// Who this process is, and where it reports.
#pragma once
#include <sys/types.h>

#include "record.h"

namespace gpuci::cpu {

// The variable, from the nearest process that has it. A test may clear its environment.
std::string inherited(const char* name);
// Empty if neither this process nor an ancestor was given one.
const std::string& report_path();
// Only the first few thousand bytes.
Words arguments_of(pid_t process);
// As pytest or GoogleTest names it, or else empty.
std::string current_test();

// The parts of a file between its separators. None if it cannot be read.
Words read_parts(const std::string& path, char separator);

}  // namespace gpuci::cpu
