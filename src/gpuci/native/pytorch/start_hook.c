// Preloaded into a job's processes. Puts the folder of gpuci's sitecustomize.py first on each
// Python's PYTHONPATH. Setting that variable once is not enough, since scripts and pip replace it.
#define _GNU_SOURCE
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((constructor)) static void add_python_hook(void) {
  const char *hook = getenv("GPUCI_PYTHON_HOOK"), *path = getenv("PYTHONPATH");
  char program[PATH_MAX] = "", *joined;
  if (!hook || readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
  if (!strstr(strrchr(program, '/'), "python")) return;
  if (!path || !*path) {
    setenv("PYTHONPATH", hook, 1);
  } else if (strncmp(path, hook, strlen(hook)) && asprintf(&joined, "%s:%s", hook, path) > 0) {
    setenv("PYTHONPATH", joined, 1);
    free(joined);
  }
}
