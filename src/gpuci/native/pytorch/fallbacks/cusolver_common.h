// PyTorch's headers include this for the names of its types alone.
#pragma once
#if __has_include_next(<cusolver_common.h>)
#include_next <cusolver_common.h>
#else
enum cusolverStatus_t { CUSOLVER_STATUS_SUCCESS };
#endif
