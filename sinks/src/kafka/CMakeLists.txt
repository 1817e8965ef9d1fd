# The Flink runner sends through Java's client, so it needs the encoder even without librdkafka.
target_sources(tidemark_sinks PRIVATE column_serializer.cpp message_columns.cpp message_encoder.cpp outgoing_message.cpp)

if(NOT TIDEMARK_WITH_KAFKA)
  target_sources(tidemark_sinks PRIVATE absent.cpp)
  return()
endif()

target_sources(tidemark_sinks PRIVATE committer.cpp markers.cpp outbox.cpp producer.cpp topic_admin.cpp
                                      topic_writer.cpp)
target_link_libraries(tidemark_sinks PRIVATE PkgConfig::rdkafka)
