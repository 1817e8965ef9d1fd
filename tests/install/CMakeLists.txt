# Only a build without the connectors links these. Here they meet the compiler's warnings and the linter.
add_library(absent_connectors OBJECT ../../io/src/http/absent.cpp ../../io/src/parquet/absent.cpp
            ../../sinks/src/kafka/absent.cpp ../../sinks/src/table/postgresql_absent.cpp
            ../../sinks/src/table/sqlite_absent.cpp ../../sources/src/kafka/absent.cpp)
target_include_directories(absent_connectors PRIVATE ../../io/src ../../sinks/src)
target_link_libraries(absent_connectors PRIVATE tidemark::sinks tidemark::sources)
target_compile_options(absent_connectors PRIVATE -O0)

add_custom_target(install_test DEPENDS installed_files)
# These tests wait in silence for whole builds.
tidemark_python_tests(install MODULES debian embedded package shells
  ENVIRONMENT TIDEMARK_BUILD=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/docs TIDEMARK_TEST_PATIENCE=290)
# Each install writes its manifest into the build directory.
set_tests_properties(install.debian install.embedded install.package install.shells PROPERTIES RESOURCE_LOCK manifest)
