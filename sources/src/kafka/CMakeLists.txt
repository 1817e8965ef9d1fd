if(NOT TIDEMARK_WITH_KAFKA)
  target_sources(tidemark_sources PRIVATE absent.cpp)
  return()
endif()

target_sources(tidemark_sources PRIVATE
  auditor.cpp
  cluster.cpp
  continuity.cpp
  direct/connections.cpp
  direct/fetch_protocol.cpp
  direct/fetcher.cpp
  direct/reader.cpp
  direct/record_batches.cpp
  fetcher.cpp
  group.cpp
  message_buffer.cpp
  partition.cpp
  partition_list.cpp
  source.cpp
  subscription.cpp
  watcher.cpp
  witness.cpp)
target_link_libraries(tidemark_sources PRIVATE PkgConfig::isal PkgConfig::rdkafka)
