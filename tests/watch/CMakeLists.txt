tidemark_test(watch
  SOURCES library_test.cpp
  LIBRARIES tidemark::watch fmt::fmt)

# The rest run the program, and look at it through a terminal, a browser and Prometheus's own checker.
add_dependencies(watch_test tidemark)
tidemark_python_tests(watch)
