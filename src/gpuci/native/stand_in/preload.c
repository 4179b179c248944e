// Preloaded into the processes of a suite that has the stand-in toolkit. A build that names a real
// toolkit by its path would get kernels that cannot run here, so this leads it to the stand-in.
#include "../pytorch/start_hook.c"

static const struct Half {
  const char *folder, *compiler;
  // What marks a folder of headers, and one of libraries, as this vendor's.
  const char *header, *libraries[2];
} kHalves[] = {
    {"cuda", "nvcc", "cuda_runtime.h", {"libcudart.so", "libcudart_static.a"}},
    {"rocm", "hipcc", "hip/hip_runtime.h", {"libamdhip64.so", "libamdhip64.a"}},
};

static int holds(const char* folder, const char* name) {
  char path[PATH_MAX];
  return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX && !access(path, F_OK);
}

// Returns the stand-in's option that must go before this -I or -L, or else NULL.
static char* option_before(char** word, const struct Half* half, const char* root) {
  const int is_headers = !strncmp(*word, "-I", 2);
  if (!is_headers && strncmp(*word, "-L", 2)) return NULL;
  const char* folder = word[0][2] || !word[1] ? *word + 2 : word[1];
  const int is_toolkit =
      is_headers ? holds(folder, half->header)
                 : holds(folder, half->libraries[0]) || holds(folder, half->libraries[1]);
  char* option;
  if (!is_toolkit || !strncmp(folder, root, strlen(root))) return NULL;
  return asprintf(&option, is_headers ? "-I%s/include" : "-L%s/lib64", root) > 0 ? option : NULL;
}

static int is_among(const char* word, char** words, int count) {
  for (int i = 0; i < count; ++i) {
    if (!strcmp(word, words[i])) return 1;
  }
  return 0;
}

static void search_stand_in_first(const char* program, int argc, char** argv,
                                  const struct Half* half, const char* root) {
  for (int at = 1; at < argc; ++at) {
    char* option = option_before(argv + at, half, root);
    if (!option || is_among(option, argv, at)) continue;
    char** longer = calloc(argc + 2, sizeof *argv);
    memcpy(longer, argv, at * sizeof *argv);
    longer[at] = option;
    memcpy(longer + at + 1, argv + at, (argc - at) * sizeof *argv);
    execv(program, longer);  // and the new process looks for more
  }
}

static int is_host_compiler(const char* name) {
  return strstr(name, "gcc") || strstr(name, "++") || strstr(name, "clang");
}

// Stripping would take away the lines that findings need.
static void keep_lines(const char* program, const char* name, int argc, char** argv) {
  static char* kStrips[] = {"-s", "-Wl,-s", "-Wl,-S", "-Wl,--strip-all", "-Wl,--strip-debug"};
  const char* tool = strrchr(name, '-') ? strrchr(name, '-') + 1 : name;
  const int strips_in_place = argc > 1 && *argv[argc - 1] != '-' && !is_among("-o", argv, argc);
  if (!strcmp(tool, "strip") && strips_in_place) _exit(0);
  for (int at = 1; at < argc && is_host_compiler(name); ++at) {
    if (!is_among(argv[at], kStrips, sizeof kStrips / sizeof *kStrips)) continue;
    const int first = strcmp(argv[at - 1], "-Xlinker") ? at : at - 1;
    memmove(argv + first, argv + at + 1, (argc - at) * sizeof *argv);
    execv(program, argv);  // and the new process looks for more
  }
}

__attribute__((constructor)) static void use_stand_in(int argc, char** argv) {
  const char* top = getenv("GPUCI_STAND_IN");
  char program[PATH_MAX] = "", root[PATH_MAX], own[2 * PATH_MAX];
  if (!top || readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
  const char* name = strrchr(program, '/') + 1;
  keep_lines(program, name, argc, argv);
  if (is_among("-DGPUCI_CPU", argv, argc)) return;  // the stand-in's own call
  for (const struct Half* half = kHalves; half < kHalves + 2; ++half) {
    snprintf(root, sizeof root, "%s/%s", top, half->folder);
    snprintf(own, sizeof own, "%s/bin/%s", root, half->compiler);
    // The stand-in's compilers are scripts, so this is a real one.
    if (!strcmp(name, half->compiler)) execv(own, argv);
    if (is_host_compiler(name) && !access(root, F_OK))
      search_stand_in_first(program, argc, argv, half, root);
  }
}
