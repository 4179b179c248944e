# find_package(hip) and CMake's HIP language, for gpuci's stand-in toolkit.
get_filename_component(HIP_ROOT_DIR "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
foreach(prefix hip HIP)
  set(${prefix}_INCLUDE_DIR "${HIP_ROOT_DIR}/include")
  set(${prefix}_INCLUDE_DIRS "${HIP_ROOT_DIR}/include")
  set(${prefix}_LIB_INSTALL_DIR "${HIP_ROOT_DIR}/lib")
  set(${prefix}_BIN_INSTALL_DIR "${HIP_ROOT_DIR}/bin")
  set(${prefix}_HIPCC_EXECUTABLE "${HIP_ROOT_DIR}/bin/hipcc")
  set(${prefix}_HIPCONFIG_EXECUTABLE "${HIP_ROOT_DIR}/bin/hipconfig")
  set(${prefix}_LIBRARY hip::host hip::device)
  set(${prefix}_LIBRARIES hip::host hip::device)
endforeach()
set(HIP_PLATFORM amd)
set(HIP_COMPILER clang)
set(HIP_RUNTIME rocclr)

if(NOT TARGET hip::host)
  foreach(target hip::amdhip64 hip::host hip::device hip-lang::device)
    add_library(${target} INTERFACE IMPORTED)
    set_target_properties(${target} PROPERTIES
      INTERFACE_COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__
      INTERFACE_INCLUDE_DIRECTORIES "${HIP_ROOT_DIR}/include"
      INTERFACE_LINK_LIBRARIES "${HIP_ROOT_DIR}/lib/libamdhip64.so")
  endforeach()
  set_target_properties(hip::device PROPERTIES
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:-xhip>")
endif()
set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)
