// The parts build as one unit, which parses the C++ library's headers once instead of seven times.
#include "block.cpp"
#include "device.cpp"
#include "fiber.cpp"
#include "hooks.cpp"
#include "launch.cpp"
#include "memory.cpp"
#include "streams.cpp"
