// Several devices. They share one memory, so each can reach what any has allocated.
#pragma once
#include "api.h"

namespace gpuci::cpu {

bool expect_peers();
// Set before main() in a program that asks about peers. With only one device, such a program would
// pass without testing anything.
template <class>
inline const bool kAsksAboutPeers = expect_peers();
cudaError_t check_peers(int first, int second);

}  // namespace gpuci::cpu

template <class Deferred = void>
cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  *can = gpuci::cpu::kAsksAboutPeers<Deferred> && device != peer;
  return gpuci::cpu::check_peers(device, peer);
}
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags);
cudaError_t cudaDeviceDisablePeerAccess(int peer);

inline cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                       size_t bytes, cudaStream_t stream = 0) {
  if (cudaError_t error = gpuci::cpu::check_peers(to_device, from_device)) return error;
  return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}
inline cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device,
                                  size_t bytes) {
  return cudaMemcpyPeerAsync(to, to_device, from, from_device, bytes);
}
