// How many devices there are, which one a thread is using, and which may reach which.
#include <stdlib.h>

#include "../answers.h"

namespace gpuci::cpu {
namespace {

bool has_peer_code;
thread_local int current_device;
bool reaches[kMaxDevices][kMaxDevices];

cudaError_t set_peer_access(int peer, bool enabled, cudaError_t if_unchanged) {
  DeviceLock lock;
  if (cudaError_t error = check_device(peer == current_device ? -1 : peer)) return error;
  const bool changed = std::exchange(reaches[current_device][peer], enabled) != enabled;
  return remember(changed ? cudaSuccess : if_unchanged);
}

}  // namespace

bool expect_peers() { return has_peer_code = true; }

int device_count() {
  const char* asked = getenv("GPUCI_CPU_DEVICES");
  if (!asked) return has_peer_code ? 2 : 1;
  const int count = atoi(asked);
  if (count < 1 || count > kMaxDevices) unsupported("GPUCI_CPU_DEVICES outside 1 to 16");
  return count;
}

cudaError_t check_peers(int first, int second) {
  if (cudaError_t error = check_device(first)) return error;
  return check_device(second);
}

}  // namespace gpuci::cpu

using namespace gpuci::cpu;

cudaError_t cudaGetDeviceCount(int* count) { return answer(count, device_count()); }
cudaError_t cudaGetDevice(int* device) { return answer(device, current_device); }

cudaError_t cudaSetDevice(int device) {
  if (cudaError_t error = check_device(device)) return error;
  return answer(&current_device, device);
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned) {
  return set_peer_access(peer, true, cudaErrorPeerAccessAlreadyEnabled);
}
cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return set_peer_access(peer, false, cudaErrorPeerAccessNotEnabled);
}
