tidemark_test(operations SOURCES library_test.cpp repeat_limiter_test.cpp LIBRARIES test_program tidemark::driver)

# The rest run the program as a service.
tidemark_python_tests(operations MODULES backup logs standby takeovers)

# This one needs the checkers of requirements.txt.
tidemark_python_tests(operations VENV MODULES deploy)
