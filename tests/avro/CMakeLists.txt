tidemark_test(avro
  SOURCES container_test.cpp messages_test.cpp mock_registry.cpp registry_lag_test.cpp scan_test.cpp
          values_test.cpp ../io/support.cpp
  LIBRARIES tidemark::sources)
