tidemark_test(protobuf
  SOURCES messages_test.cpp parser_test.cpp schema_test.cpp ../avro/mock_registry.cpp ../io/support.cpp
  LIBRARIES tidemark::sources PkgConfig::protobuf)
