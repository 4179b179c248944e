// These programs check themselves, whatever the width of a wavefront.
#pragma once
#include <hip/hip_runtime.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) \
  if (!(condition)) printf("%s:%d: expected %s\n", __FILE__, __LINE__, #condition), exit(1)
#define OK(call) EXPECT((call) == hipSuccess)
