tidemark_test(kafka
  SOURCES backlog_test.cpp closing_test.cpp connections_test.cpp continuity_test.cpp coordinator_test.cpp
          direct_reader_test.cpp fault_test.cpp headers_test.cpp jobs.cpp open_transaction_test.cpp record_batches_test.cpp
          replaced_log_test.cpp sink_test.cpp source_test.cpp state_test.cpp topic.cpp topic_settings_test.cpp
          waiting_messages_test.cpp
  LIBRARIES test_program tidemark::sinks tidemark::sources PkgConfig::rdkafka)
target_include_directories(kafka_test PRIVATE ${PROJECT_SOURCE_DIR}/sources/src ${PROJECT_SOURCE_DIR}/sinks/src)
