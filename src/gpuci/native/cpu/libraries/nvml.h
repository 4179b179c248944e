// NVML's questions about the one device, which programs ask to print a banner. It has no sensors,
// and says so as some real cards do. Any other call skips the file.
#ifndef GPUCI_CPU_NVML_H
#define GPUCI_CPU_NVML_H

#include <stdio.h>

#define NVML_DEVICE_NAME_BUFFER_SIZE 64
#define NVML_DEVICE_SERIAL_BUFFER_SIZE 30

typedef struct nvmlDevice_st* nvmlDevice_t;
typedef enum {
  NVML_SUCCESS,
  NVML_ERROR_UNINITIALIZED,
  NVML_ERROR_INVALID_ARGUMENT,
  NVML_ERROR_NOT_SUPPORTED
} nvmlReturn_t;
typedef enum { NVML_CLOCK_GRAPHICS, NVML_CLOCK_SM, NVML_CLOCK_MEM } nvmlClockType_t;
typedef enum { NVML_TEMPERATURE_GPU } nvmlTemperatureSensors_t;

static inline const char* nvmlErrorString(nvmlReturn_t result) {
  static const char* const kTexts[] = {"Success", "Uninitialized", "Invalid Argument",
                                       "Not Supported"};
  return (unsigned)result <= NVML_ERROR_NOT_SUPPORTED ? kTexts[result] : "Unknown Error";
}

static inline nvmlReturn_t nvmlInit(void) { return NVML_SUCCESS; }
static inline nvmlReturn_t nvmlShutdown(void) { return NVML_SUCCESS; }

static inline nvmlReturn_t nvmlDeviceGetCount(unsigned* count) {
  *count = 1;
  return NVML_SUCCESS;
}

static inline nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t* device) {
  if (index) return NVML_ERROR_INVALID_ARGUMENT;
  *device = (nvmlDevice_t)1;
  return NVML_SUCCESS;
}

static inline nvmlReturn_t nvmlDeviceGetHandleByPciBusId(const char* id, nvmlDevice_t* device) {
  return nvmlDeviceGetHandleByIndex(!id, device);
}

static inline nvmlReturn_t gpuci_nvml_text(nvmlDevice_t device, char* text, unsigned length,
                                           const char* answer) {
  const int fits = device && snprintf(text, length, "%s", answer) < (long)length;
  return fits ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

static inline nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned length) {
  return gpuci_nvml_text(device, name, length, "gpuci cpu target");
}

static inline nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t device, char* serial, unsigned length) {
  return gpuci_nvml_text(device, serial, length, "0");
}

// The same clock as in cudaDeviceProp.
static inline nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t clock,
                                                  unsigned* mhz) {
  if (!device || clock > NVML_CLOCK_MEM) return NVML_ERROR_INVALID_ARGUMENT;
  *mhz = 1000;
  return NVML_SUCCESS;
}

#define nvmlDeviceGetTemperature(...) ((void)sizeof((__VA_ARGS__)), NVML_ERROR_NOT_SUPPORTED)
#define nvmlDeviceGetPowerUsage nvmlDeviceGetTemperature
#define nvmlDeviceGetFanSpeed nvmlDeviceGetTemperature

#define nvmlInit_v2 nvmlInit
#define nvmlDeviceGetCount_v2 nvmlDeviceGetCount
#define nvmlDeviceGetHandleByIndex_v2 nvmlDeviceGetHandleByIndex
#define nvmlDeviceGetHandleByPciBusId_v2 nvmlDeviceGetHandleByPciBusId

#endif
