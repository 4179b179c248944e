// PyTorch's headers include this for the names of its types alone.
#pragma once
#if __has_include_next(<cusolverDn.h>)
#include_next <cusolverDn.h>
#else
typedef struct cusolverDnContext* cusolverDnHandle_t;
#endif
