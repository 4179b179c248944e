#include "process.h"

#include <sys/uio.h>
#include <unistd.h>

#include "../linkage.h"
#include "modules.h"

// GoogleTest's, in a program that has it. A member function takes its object first.
__attribute__((weak)) void* gtest_instance() asm("_ZN7testing8UnitTest11GetInstanceEv");
__attribute__((weak)) const void* gtest_current_test(void* instance) asm(
    "_ZNK7testing8UnitTest17current_test_infoEv");

namespace gpuci::cpu {
namespace {

constexpr size_t kMostArgumentBytes = 4096;

std::string file_of(pid_t process, const char* name) {
  return "/proc/" + std::to_string(process) + '/' + name;
}

std::string value_after(const std::string& start, const Words& parts) {
  for (const std::string& part : parts) {
    if (part.compare(0, start.size(), start) == 0) return part.substr(start.size());
  }
  return "";
}

pid_t parent_of(pid_t process) {
  return atoi(value_after("PPid:", read_parts(file_of(process, "status"), '\n')).c_str());
}

// As it was when the process started.
std::string variable_of(pid_t process, const std::string& name) {
  return value_after(name + '=', read_parts(file_of(process, "environ"), '\0'));
}

const void* running_gtest() {
  if (!gtest_instance || !gtest_current_test) return nullptr;
  // A static object's destructor may have a finding after GoogleTest's own object has gone.
  static void* instance = gtest_instance();
  [[maybe_unused]] static const int once = atexit([] { instance = nullptr; });
  return instance ? gtest_current_test(instance) : nullptr;
}

// A TestInfo starts with two std::strings. Another C++ library lays those out otherwise, so the
// kernel does the reading, which then fails instead of crashing.
std::string gtest_name(const void* test, int which) {
  struct String {
    void* data;
    size_t size;
    char in_place[16];
  };
  const String& name = static_cast<const String*>(test)[which];
  if (name.size > kMostArgumentBytes) return "";
  std::string copy(name.size, '\0');
  const iovec to = {copy.data(), name.size}, from = {name.data, name.size};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == ssize_t(name.size) ? copy : "";
}

// Before the program can change its environment. A child of fork() has none of the other threads.
__attribute__((constructor)) void start() {
  report_path();
  pthread_atfork(nullptr, nullptr, forget_processors);
}

}  // namespace

Words read_parts(const std::string& path, char separator) {
  Words parts;
  FILE* file = fopen(path.c_str(), "re");
  if (!file) return parts;
  char* part = nullptr;
  size_t room = 0;
  for (ssize_t bytes; (bytes = getdelim(&part, &room, separator, file)) > 0;)
    parts.emplace_back(part, bytes - (part[bytes - 1] == separator));
  free(part);
  fclose(file);
  return parts;
}

std::string inherited(const char* name) {
  const char* own = getenv(name);
  std::string value = own ? own : "";
  for (pid_t process = getpid(); value.empty() && process; process = parent_of(process)) {
    value = variable_of(process, name);
    // This process has the suite's variables, and those above it may be no part of the suite.
    if (!variable_of(process, "GPUCI_REPORT").empty()) break;
  }
  return value;
}

const std::string& report_path() {
  static const auto& path = *new std::string(inherited("GPUCI_REPORT"));
  return path;
}

Words arguments_of(pid_t process) {
  Words arguments = read_parts(file_of(process, "cmdline"), '\0');
  // Only whole arguments, since gpuci could not mask half of a secret.
  size_t kept = 0, bytes = 0;
  while (kept < arguments.size() && (bytes += arguments[kept].size()) < kMostArgumentBytes) ++kept;
  arguments.resize(kept);
  return arguments;
}

std::string current_test() {
  if (const void* test = running_gtest()) {
    const std::string suite = gtest_name(test, 0), name = gtest_name(test, 1);
    if (!suite.empty() && !name.empty()) return suite + '.' + name;
  }
  const std::string test = inherited("PYTEST_CURRENT_TEST");
  return test.empty() ? inherited("GPUCI_TEST") : test;
}

void note_launch() {
  refresh_modules();
  static pid_t noted;
  if (std::exchange(noted, getpid()) != getpid()) Record{"launched"};
}

}  // namespace gpuci::cpu
