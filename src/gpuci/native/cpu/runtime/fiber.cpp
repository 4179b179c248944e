#include "fiber.h"

#include "internal.h"

namespace gpuci::cpu {
namespace {

// Stacks pass between host threads from one launch to the next. Each spare stack holds the address
// of the next spare stack at its top.
pthread_mutex_t spare_stacks_mutex = PTHREAD_MUTEX_INITIALIZER;
char* spare_stacks;

char*& next_spare(char* stack) { return reinterpret_cast<char**>(stack + kStackBytes)[-1]; }

char* new_stack() {
  // Stack tops at one offset in their pages would all fight over the same cache sets.
  static size_t stagger = 0;
  stagger = (stagger + 448) % 4096;
  char* stack = map_guarded(kStackBytes + 4096, kStackBytes).data;
  if (!stack) unsupported("this many waiting threads: no address space is left for their stacks");
  return stack + stagger;
}

char* take_stack() {
  pthread_mutex_lock(&spare_stacks_mutex);
  char* stack = spare_stacks ? std::exchange(spare_stacks, next_spare(spare_stacks)) : new_stack();
  pthread_mutex_unlock(&spare_stacks_mutex);
  return stack;
}

}  // namespace

void Fiber::release() {
  if (!stack_) return;
  pthread_mutex_lock(&spare_stacks_mutex);
  next_spare(stack_) = spare_stacks;
  spare_stacks = std::exchange(stack_, nullptr);
  pthread_mutex_unlock(&spare_stacks_mutex);
}

#ifdef GPUCI_PORTABLE_FIBERS

void Fiber::restart(void (*entry)()) {
  if (!stack_) stack_ = take_stack();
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
  if (!stack_) stack_ = take_stack();
  void** top = reinterpret_cast<void**>(stack_ + kStackBytes);
  *--top = nullptr;  // entry's own return address, which also aligns the stack as a call would
  *--top = reinterpret_cast<void*>(entry);
  stack_pointer_ = top - kSavedRegisters;
}

void Fiber::switch_to(Fiber& next) { gpuci_switch_stacks(&stack_pointer_, next.stack_pointer_); }

#endif

}  // namespace gpuci::cpu
