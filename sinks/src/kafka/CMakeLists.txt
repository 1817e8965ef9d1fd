target_sources(tidemark_sinks PRIVATE message_encoder.cpp topic_writer.cpp)
target_link_libraries(tidemark_sinks PRIVATE PkgConfig::rdkafka)
