tidemark_test(operations SOURCES library_test.cpp repeat_limiter_test.cpp LIBRARIES test_program tidemark::engine)
target_include_directories(operations_test PRIVATE ${PROJECT_SOURCE_DIR}/cli)

# The rest run the program as a service.
tidemark_python_tests(operations MODULES backup logs standby takeovers
                      ENVIRONMENT TIDEMARK_PROGRAM=$<TARGET_FILE:tidemark>)

# This one needs the checkers in the environment that `scripts/test` makes of requirements.txt.
set(Python3_EXECUTABLE ${PROJECT_SOURCE_DIR}/build/venv/operations/bin/python)
tidemark_python_tests(operations MODULES deploy ENVIRONMENT TIDEMARK_PROGRAM=$<TARGET_FILE:tidemark>)
