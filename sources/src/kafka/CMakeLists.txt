if(NOT TIDEMARK_WITH_KAFKA)
  target_sources(tidemark_sources PRIVATE absent.cpp)
  return()
endif()

target_sources(tidemark_sources PRIVATE
  anchor.cpp
  client/cluster.cpp
  client/consumer_group.cpp
  client/continuity.cpp
  client/partition_list.cpp
  client/rdkafka_fetcher.cpp
  direct/connections.cpp
  direct/fetch_protocol.cpp
  direct/fetcher.cpp
  direct/reader.cpp
  direct/record_batches.cpp
  message_buffer.cpp
  partition_enumerator.cpp
  partition_reader.cpp
  source.cpp
  subscription.cpp)
target_link_libraries(tidemark_sources PRIVATE PkgConfig::isal PkgConfig::rdkafka)
