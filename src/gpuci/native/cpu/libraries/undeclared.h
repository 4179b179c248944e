// A library's header that declares nothing here, so that any use of the library skips the file.
#ifndef GPUCI_CPU_UNDECLARED_H
#define GPUCI_CPU_UNDECLARED_H
#include <stdint.h>
#include <stdlib.h>
#endif
