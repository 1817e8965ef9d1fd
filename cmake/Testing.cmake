find_package(GTest CONFIG REQUIRED)
find_package(Python3 3.11 REQUIRED)
include(GoogleTest)

# The watchdog ends a test that has hung, and shows its stacks. CTest's own limit is for one that goes on printing.
set(tidemark_watchdog ${PROJECT_SOURCE_DIR}/scripts/lib/watchdog)
set(tidemark_test_timeout 300)

tidemark_precompile(tidemark_test_headers <gmock/gmock.h> <gtest/gtest.h> <random>)
target_compile_options(tidemark_test_headers PRIVATE -O0)
target_link_libraries(tidemark_test_headers PRIVATE GTest::gmock)

# tidemark_test_code(TARGET) is for all that only tests use. The layers are what is under test, and optimising the tests
# themselves would only triple their build time. TIDEMARK_SOURCE leads to their fixtures, the manual and the scripts.
function(tidemark_test_code target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${target} PRIVATE TIDEMARK_SOURCE="${PROJECT_SOURCE_DIR}")
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE GTest::gmock)
  tidemark_compile_quickly(${target} tidemark_test_headers)
endfunction()

# tidemark_test(NAME SOURCES file... LIBRARIES target...) defines the GoogleTest program NAME_test, whose
# cases carry the CTest label NAME.
function(tidemark_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES})
  tidemark_test_code(${name}_test)
  target_link_libraries(${name}_test PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
  # Before CMake 3.29 only this property puts a launcher before a discovered test.
  set_target_properties(${name}_test PROPERTIES CROSSCOMPILING_EMULATOR ${tidemark_watchdog})
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS ${name} TIMEOUT ${tidemark_test_timeout})
endfunction()

# tidemark_python_tests(SUITE [VENV] [MODULES name...] [ENVIRONMENT variable=value...]) runs each name_test.py of this
# directory, by default all of them, as the test SUITE.name. They can import the modules of tests/harness, and
# TIDEMARK_PROGRAM names the program. With VENV they run in the environment that scripts/test makes for the suite.
function(tidemark_python_tests suite)
  cmake_parse_arguments(PARSE_ARGV 1 arg "VENV" "" "MODULES;ENVIRONMENT")
  if(NOT arg_MODULES)
    file(GLOB arg_MODULES RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *_test.py)
    list(TRANSFORM arg_MODULES REPLACE "_test\\.py$" "")
  endif()
  set(python ${Python3_EXECUTABLE})
  if(arg_VENV)
    set(python ${PROJECT_SOURCE_DIR}/build/venv/${suite}/bin/python)
  endif()
  list(APPEND arg_ENVIRONMENT TIDEMARK_PROGRAM=$<TARGET_FILE:tidemark>)
  foreach(name IN LISTS arg_MODULES)
    add_test(NAME ${suite}.${name} COMMAND ${tidemark_watchdog} ${python} -B -m unittest --verbose ${name}_test
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${suite}.${name} PROPERTIES LABELS ${suite} TIMEOUT ${tidemark_test_timeout}
                         SKIP_REGULAR_EXPRESSION "OK \\(skipped" ENVIRONMENT "${arg_ENVIRONMENT}"
                         ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/tests/harness)
  endforeach()
endfunction()

# tidemark_package_tests(SUITE) is for a suite that imports the Python package. Without the package, as under a
# sanitizer, there is nothing to test.
function(tidemark_package_tests suite)
  if(TARGET tidemark_python)
    add_custom_target(${suite}_test DEPENDS tidemark_python)
    tidemark_python_tests(${suite} VENV ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  endif()
endfunction()
