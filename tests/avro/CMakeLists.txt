tidemark_test(avro
  SOURCES container_test.cpp messages_test.cpp mock_registry.cpp values_test.cpp ../io/support.cpp
  LIBRARIES tidemark::sources)
set_source_files_properties(container_test.cpp PROPERTIES
                            COMPILE_DEFINITIONS FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
