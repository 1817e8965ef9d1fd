target_sources(tidemark_io PRIVATE change_parser.cpp connect.cpp connect_types.cpp debezium.cpp)
