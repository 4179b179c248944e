cmake_minimum_required(VERSION 3.20)
project(vectors LANGUAGES CXX CUDA)

option(VECTORS_BUILD_TESTS "Build the tests" OFF)

add_library(vectors src/vectors.cu)
target_include_directories(vectors PUBLIC include)

if(VECTORS_BUILD_TESTS)
  enable_testing()
  add_executable(vectors_test tests/vectors_test.cpp)
  target_link_libraries(vectors_test PRIVATE vectors)
  add_test(NAME scale COMMAND vectors_test scale)
  add_test(NAME sum COMMAND vectors_test sum)
endif()
