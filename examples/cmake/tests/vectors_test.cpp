#include "vectors.h"

#include <string>

int main(int argc, char** argv) {
  const std::string test = argc > 1 ? argv[1] : "";
  const std::vector<float> twos(1000, 2.0f);
  if (test == "scale") return scale(twos, 3.0f) == std::vector<float>(1000, 6.0f) ? 0 : 1;
  if (test == "sum") return sum(twos) == 2000.0f ? 0 : 1;
  return 2;
}
