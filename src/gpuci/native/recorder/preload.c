// Preloaded into every process of a project's build. In a compiler, it hands the call to gpuci's
// recorder before main() starts, so it does not matter by which path the build calls the compiler.
//
// A message is a count and then that many strings, each ended by a NUL. See recorder/call.py.
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../pytorch/start_hook.c"

static const char kFolder[] = "GPUCI_RECORDER";

static void fail(const char* what) {
  perror(what);
  _exit(1);
}

static int may_be_compiler(const char* path) {
  const char* name = strrchr(path, '/');
  return name && (strstr(name, "cc") || strstr(name, "++") || strstr(name, "clang"));
}

// A socket's path must be short, so the folder is named by a descriptor.
static int connect_in(const char* folder) {
  const int opened = open(folder, O_PATH | O_CLOEXEC);
  const int link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/socket", opened);
  if (connect(link, (struct sockaddr*)&address, sizeof address)) fail("gpuci's recorder");
  close(opened);
  return link;
}

static void send_message(FILE* to, char* const* strings) {
  int count = 0;
  while (strings[count]) ++count;
  fprintf(to, "%d%c", count, 0);
  for (int i = 0; i < count; ++i) fprintf(to, "%s%c", strings[i], 0);
  fflush(to);
}

static char* receive_string(FILE* from) {
  char* text = NULL;
  size_t size = 0;
  if (getdelim(&text, &size, 0, from) < 0) fail("gpuci's recorder has ended");
  return text;
}

static char** receive_message(FILE* from) {
  const int count = atoi(receive_string(from));
  char** strings = calloc(count + 1, sizeof *strings);
  for (int i = 0; i < count; ++i) strings[i] = receive_string(from);
  return strings;
}

static void redirect(int stream, const char* path) {
  if (dup2(open(path, O_WRONLY | O_APPEND | O_CLOEXEC), stream) < 0) fail(path);
}

// Returns the exit code, as a shell would give it.
static int run(const char* program, char** argv, char** env, const char* out, const char* errors) {
  const pid_t child = fork();
  if (child == 0) {
    redirect(STDOUT_FILENO, out);
    redirect(STDERR_FILENO, errors);
    execvpe(program, argv, env);
    fail(program);
  }
  int status;
  if (child < 0 || waitpid(child, &status, 0) < 0) fail(program);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

__attribute__((constructor)) static void hand_over(int argc, char** argv) {
  (void)argc;
  char program[PATH_MAX] = "";
  if (!getenv(kFolder) || readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
  char* folder = may_be_compiler(program) ? getcwd(NULL, 0) : NULL;
  if (!folder) return;

  const int link = connect_in(getenv(kFolder));
  FILE *from = fdopen(link, "r"), *to = fdopen(fcntl(link, F_DUPFD_CLOEXEC, 0), "w");
  send_message(to, (char*[]){program, folder, NULL});
  send_message(to, argv);
  send_message(to, environ);
  char** order;
  while (!strcmp(*(order = receive_message(from)), "run")) {
    char** command = receive_message(from);
    char code[16];
    sprintf(code, "%d", run(order[1], command, receive_message(from), order[2], order[3]));
    send_message(to, (char*[]){code, NULL});
  }
  if (!strcmp(*order, "exit")) {
    dprintf(STDOUT_FILENO, "%s", order[2]);
    dprintf(STDERR_FILENO, "%s", order[3]);
    _exit(atoi(order[1]));
  }
  if (!strcmp(*order, "become")) {
    char** command = receive_message(from);
    execve(program, command, receive_message(from));
    fail(program);
  }
  fclose(from);
  fclose(to);
}
