# Without the package, as under a sanitizer, there is nothing to test.
if(NOT TARGET tidemark_python)
  return()
endif()

add_custom_target(beam_test DEPENDS tidemark_python)
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *_test.py)
list(TRANSFORM modules REPLACE "_test\\.py$" "")
set(Python3_EXECUTABLE ${PROJECT_SOURCE_DIR}/build/venv/beam/bin/python)
tidemark_python_tests(beam MODULES ${modules}
                      ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python TIDEMARK_PROGRAM=$<TARGET_FILE:tidemark>)
