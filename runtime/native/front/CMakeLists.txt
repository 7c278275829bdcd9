# The compiled front of the Python package. Without it, calls take the same route in Python.
execute_process(COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/headers.py"
                OUTPUT_VARIABLE header_folders)
if(NOT header_folders)
  message(WARNING "This Python has no headers for its limited API, so each call of rlxops will cost"
                  " some microseconds more. On Debian they are in python3-dev.")
  return()
endif()

add_library(front MODULE module.c plans.c pooled.c running.c signature.c)
target_compile_definitions(front PRIVATE Py_LIMITED_API=0x030B0000)
target_include_directories(front SYSTEM PRIVATE ${header_folders})
set_target_properties(front PROPERTIES PREFIX "" OUTPUT_NAME _front SUFFIX ".abi3.so")
if(APPLE)
  target_link_options(front PRIVATE "LINKER:-undefined,dynamic_lookup")
elseif(WIN32)
  list(GET header_folders 0 python_headers)
  target_link_libraries(front PRIVATE "${python_headers}/../libs/python3.lib" -static)
  set_target_properties(front PROPERTIES SUFFIX ".pyd")
endif()
install(TARGETS front LIBRARY DESTINATION rlxops)
