# Without the package, as under a sanitizer, there is nothing to test.
if(NOT TARGET tidemark_python)
  return()
endif()

add_custom_target(python_test DEPENDS tidemark_python)
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *_test.py)
list(TRANSFORM modules REPLACE "_test\\.py$" "")
# The notebook's kernel and Spark's workers need the libraries too, so the tests run in their environment.
set(Python3_EXECUTABLE ${PROJECT_SOURCE_DIR}/build/venv/python/bin/python)
tidemark_python_tests(python MODULES ${modules}
                      ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python TIDEMARK_PROGRAM=$<TARGET_FILE:tidemark>)
