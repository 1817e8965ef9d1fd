if(NOT TIDEMARK_WITH_KAFKA)
  target_sources(tidemark_sources PRIVATE absent.cpp)
  return()
endif()

target_sources(tidemark_sources PRIVATE
  cluster.cpp
  direct/connections.cpp
  direct/fetch_protocol.cpp
  direct/fetcher.cpp
  direct/reader.cpp
  direct/record_batches.cpp
  fetcher.cpp
  message_buffer.cpp
  partition.cpp
  source.cpp
  watcher.cpp)
target_link_libraries(tidemark_sources PRIVATE PkgConfig::isal PkgConfig::rdkafka)
