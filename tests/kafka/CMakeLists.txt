tidemark_test(kafka
  SOURCES fault_test.cpp jobs.cpp sink_test.cpp source_test.cpp state_test.cpp topic.cpp
  LIBRARIES test_program tidemark::sinks tidemark::sources PkgConfig::rdkafka)
set_source_files_properties(fault_test.cpp PROPERTIES
                            COMPILE_DEFINITIONS TIDEMARK_BROKER_STATE="${PROJECT_SOURCE_DIR}/build/kafka")
