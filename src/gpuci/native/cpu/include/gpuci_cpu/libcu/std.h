// The host's library stands in for cuda::std, since device code is host code here.
#pragma once
#include <stddef.h>

#include <type_traits>

namespace cuda {

namespace std {
using namespace ::std;
}

enum thread_scope {
  thread_scope_system,
  thread_scope_device,
  thread_scope_block,
  thread_scope_thread
};

}  // namespace cuda
