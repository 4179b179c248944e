// The program and the shared libraries that it has loaded.
#pragma once

namespace gpuci::cpu {

// Call this with the DeviceLock held. Kernels then search the modules with no lock.
void refresh_modules();

}  // namespace gpuci::cpu
