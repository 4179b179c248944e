#include "record.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process.h"

namespace gpuci::cpu {
namespace {

std::string quoted(const std::string& text) {
  std::string json = "\"";
  for (const unsigned char byte : text) {
    char spelled[8];
    sprintf(spelled, byte < ' ' || byte == '"' || byte == '\\' ? "\\u%04x" : "%c", byte);
    json += spelled;
  }
  return json + '"';
}

std::string as_json(const Words& words) {
  std::string json;
  for (const std::string& word : words) json += (json.empty() ? "" : ",") + quoted(word);
  return '[' + json + ']';
}

// ctest hides a test's output, and tells the test nothing of its name. A mark in the suite's own
// output shows gpuci which test was under way.
std::string leave_mark() {
  static long count;
  const std::string mark =
      std::to_string(getpid()) + '.' + std::to_string(__sync_add_and_fetch(&count, 1));
  const std::string path = inherited("GPUCI_MARKS"), line = "gpuci: mark " + mark + '\n';
  struct stat output;
  if (stat(path.c_str(), &output) != 0 || !S_ISFIFO(output.st_mode)) return "";
  const int pipe = open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
  if (pipe < 0) return "";
  const bool is_left = fcntl(pipe, F_SETFL, 0) == 0 && write(pipe, line.data(), line.size()) > 0;
  close(pipe);
  return is_left ? mark : "";
}

std::string describe_process(const std::string& mark) {
  return "{\"argv\":" + as_json(arguments_of(getpid())) + ",\"test\":" + quoted(current_test()) +
         ",\"mark\":" + quoted(mark) + '}';
}

bool append_to_report(const std::string& line) {
  const int file = open(report_path().c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0) return false;
  const bool is_whole = write(file, line.data(), line.size()) == ssize_t(line.size());
  return close(file) == 0 && is_whole;
}

}  // namespace

Record::Record(const char* event) : event_(event), line_("{\"event\":" + quoted(event)) {}

Record::~Record() {
  const bool is_problem = event_ != "launched";
  const std::string process = describe_process(is_problem ? leave_mark() : "");
  if (append_to_report(line_ + ",\"process\":" + process + "}\n") || !is_problem) return;
  // The test must not pass while nobody hears of its bug.
  fprintf(stderr, "gpuci: cannot write to $GPUCI_REPORT, so the program ends at this: %s}\n",
          line_.c_str());
  abort();
}

Record& Record::text(const char* key, const char* value) {
  line_ += ',' + quoted(key) + ':' + quoted(value);
  return *this;
}

Record& Record::number(const char* key, long value) {
  line_ += ',' + quoted(key) + ':' + std::to_string(value);
  return *this;
}

Record& Record::words(const char* key, const Words& values) {
  line_ += ',' + quoted(key) + ':' + as_json(values);
  return *this;
}

}  // namespace gpuci::cpu
