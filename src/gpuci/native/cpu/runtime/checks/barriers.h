#pragma once
#include "../observer.h"

namespace gpuci::cpu {

// Something has happened that could end a thread's wait.
void note_progress();
// For a volatile or atomic write.
void see_signal_sent(const Access& access);

}  // namespace gpuci::cpu
