# Brokers and topics, reached through librdkafka alone. Any test may link it.
add_library(test_broker STATIC broker.cpp topic.cpp)
target_include_directories(test_broker PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(test_broker PRIVATE TIDEMARK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(test_broker PRIVATE -O0)
target_link_libraries(test_broker PUBLIC tidemark::io PkgConfig::rdkafka)

tidemark_test(kafka
  SOURCES fault_test.cpp jobs.cpp sink_test.cpp source_test.cpp
  LIBRARIES test_broker tidemark::sinks tidemark::sources)
