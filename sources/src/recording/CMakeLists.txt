target_sources(tidemark_sources PRIVATE entries.cpp recorder.cpp recording_info.cpp recording_reader.cpp replay.cpp
               runs.cpp segment.cpp)
target_include_directories(tidemark_sources SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(tidemark_sources PRIVATE PkgConfig::zstd)
