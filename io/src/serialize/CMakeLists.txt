target_sources(tidemark_io PRIVATE avro_writer.cpp coercion.cpp derived_avro.cpp derived_protobuf.cpp
               derived_schema.cpp protobuf_writer.cpp record_writer.cpp serializer.cpp)
