tidemark_library(io src/formats.cpp src/schemes.cpp src/vector.cpp src/vectors.cpp)
target_link_libraries(tidemark_io
  PUBLIC tidemark::engine
  PRIVATE BZip2::BZip2 cctz::cctz fmt::fmt ICU::uc LibLZMA::LibLZMA PkgConfig::isal PkgConfig::lz4 PkgConfig::re2
          PkgConfig::zstd simdjson::simdjson Snappy::snappy ZLIB::ZLIB)

add_subdirectory(src/arrow)
add_subdirectory(src/avro)
add_subdirectory(src/bytes)
add_subdirectory(src/changes)
add_subdirectory(src/deserialize)
add_subdirectory(src/files)
add_subdirectory(src/http)
add_subdirectory(src/kafka)
add_subdirectory(src/objects)
add_subdirectory(src/parquet)
add_subdirectory(src/protobuf)
add_subdirectory(src/read)
add_subdirectory(src/registry)
add_subdirectory(src/serialize)
add_subdirectory(src/text)
add_subdirectory(src/time)
add_subdirectory(src/values)
add_subdirectory(src/write)
