cmake_minimum_required(VERSION 3.16)
project(ecgedge C)

# In your own project: add_subdirectory(this folder), and link to this target.
add_library(ecgedge STATIC ecgedge.c)
target_include_directories(ecgedge PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(ecgedge PUBLIC c_std_99)
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  target_compile_options(ecgedge PRIVATE -Os) # the kernels are unrolled by hand; -O2 only adds flash
endif()

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  add_executable(ecgedge_example ecgedge_example.c)
  target_link_libraries(ecgedge_example ecgedge)
endif()
