#include "fiber.h"

#include "internal.h"

namespace gpuci::cpu {
namespace {

// Twice a device's limit on local memory. Pages cost nothing until they are touched.
constexpr size_t kStackBytes = 1 << 20;

char* new_stack() {
  // Stack tops at one offset in their pages would all fight over the same cache sets.
  static size_t stagger = 0;
  stagger = (stagger + 448) % 4096;
  char* stack = map_guarded(kStackBytes + 4096, kStackBytes).data;
  if (!stack) unsupported("this many waiting threads: no address space is left for their stacks");
  return stack + stagger;
}

}  // namespace

#ifdef GPUCI_PORTABLE_FIBERS

void Fiber::restart(void (*entry)()) {
  if (!stack_) stack_ = new_stack();
  getcontext(&context_);
  context_.uc_stack = {stack_, 0, kStackBytes};
  makecontext(&context_, entry, 0);
}

void Fiber::switch_to(Fiber& next) { swapcontext(&context_, &next.context_); }

#else

// swapcontext makes a system call at each switch, which is twenty times slower than this.
extern "C" void gpuci_switch_stacks(void** save, void* restore);
asm(R"(
  .pushsection .text
gpuci_switch_stacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

void Fiber::restart(void (*entry)()) {
  constexpr int kSavedRegisters = 6;
  if (!stack_) stack_ = new_stack();
  void** top = reinterpret_cast<void**>(stack_ + kStackBytes);
  *--top = nullptr;  // entry's own return address, which also aligns the stack as a call would
  *--top = reinterpret_cast<void*>(entry);
  stack_pointer_ = top - kSavedRegisters;
}

void Fiber::switch_to(Fiber& next) { gpuci_switch_stacks(&stack_pointer_, next.stack_pointer_); }

#endif

}  // namespace gpuci::cpu
