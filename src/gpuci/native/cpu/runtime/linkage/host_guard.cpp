#include "host_guard.h"

#include <ucontext.h>
#include <unistd.h>

#include "../checks/memory.h"

namespace gpuci::cpu {
namespace {

// Each guard takes two of the 65,530 mappings that Linux allows a process.
constexpr size_t kMostGuards = 4096;
size_t guard_count;

// Negative where the processor has no protection keys. Every thread starts with no rights to it.
const int device_key = pkey_alloc(0, PKEY_DISABLE_ACCESS);

bool set_key(const Region& region, int key) {
  const size_t lead = reinterpret_cast<size_t>(region.data) % getpagesize();
  return pkey_mprotect(const_cast<char*>(region.data) - lead, lead + region.bytes,
                       PROT_READ | PROT_WRITE, key) == 0;
}

}  // namespace

DeviceAccess::DeviceAccess() {
  if (device_key < 0) return;
  earlier_rights_ = pkey_get(device_key);
  pkey_set(device_key, 0);
}

DeviceAccess::~DeviceAccess() {
  if (device_key >= 0) pkey_set(device_key, earlier_rights_);
}

// For host code that stands in for a GPU library's kernels, as PyTorch's does. Between the two
// calls, any thread can reach the allocation around `address`. Hooked code is still checked.
extern "C" void gpuci_open_to_host(const void* address) {
  DeviceLock lock;
  Region* region = arena.region_at(address);
  if (!region) return;
  ++region->host_users;
  lift_guard(*region);
}

extern "C" void gpuci_close_to_host(const void* address) {
  DeviceLock lock;
  Region* region = arena.region_at(address);
  if (!region || !region->host_users || --region->host_users) return;
  if (region->space == Space::kDevice && !region->is_freed) guard_from_host(*region);
}

void guard_from_host(Region& region) {
  if (device_key < 0 || guard_count == kMostGuards) return;
  catch_faults();
  guard_count += region.is_guarded = set_key(region, device_key);
}

void lift_guard(Region& region) {
  if (std::exchange(region.is_guarded, false)) guard_count -= set_key(region, 0);
}

bool report_guarded_access(const siginfo_t& signal, const void* context) {
  Region* region = arena.region_at(signal.si_addr);
  if (signal.si_signo != SIGSEGV || signal.si_code != SEGV_PKUERR || !region) return false;
  constexpr int kIsWrite = 2;
  const auto& registers = static_cast<const ucontext_t*>(context)->uc_mcontext.gregs;
  report_on_host(registers[REG_ERR] & kIsWrite ? Touch::kWrite : Touch::kRead,
                 Frames::at_fault(reinterpret_cast<void*>(registers[REG_RIP])));
  DeviceLock lock;
  lift_guard(*region);
  return true;
}

}  // namespace gpuci::cpu
