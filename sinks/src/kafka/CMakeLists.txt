target_sources(tidemark_sinks PRIVATE committer.cpp markers.cpp message_encoder.cpp outbox.cpp producer.cpp
                                      topic_writer.cpp)
target_link_libraries(tidemark_sinks PRIVATE PkgConfig::rdkafka)
