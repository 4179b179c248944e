// One line of JSON for gpuci, which names its process. Many processes append to one report, so the
// line goes out in a single write.
#pragma once
#include <string>
#include <vector>

namespace gpuci::cpu {

using Words = std::vector<std::string>;

class Record {
 public:
  explicit Record(const char* event);
  Record(const Record&) = delete;
  ~Record();

  Record& text(const char* key, const char* value);
  Record& number(const char* key, long value);
  Record& words(const char* key, const Words& values);

 private:
  std::string event_, line_;
};

}  // namespace gpuci::cpu
