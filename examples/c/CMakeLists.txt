cmake_minimum_required(VERSION 3.20)
project(rlxops_example LANGUAGES C)

set(RLXOPS_DIR "" CACHE PATH "The folder with librlxops.so and include/")
if(NOT EXISTS "${RLXOPS_DIR}/librlxops.so")
  message(FATAL_ERROR "Pass -DRLXOPS_DIR=DIR, the folder with librlxops.so and include/")
endif()

add_executable(example main.c)
target_include_directories(example PRIVATE "${RLXOPS_DIR}/include")
target_link_libraries(example PRIVATE "${RLXOPS_DIR}/librlxops.so" m)
