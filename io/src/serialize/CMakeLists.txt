target_sources(tidemark_io PRIVATE avro_outline.cpp avro_writer.cpp coercion.cpp outline.cpp protobuf_outline.cpp
                                   protobuf_writer.cpp record_writer.cpp serializer.cpp)
