pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET GLOBAL rdkafka>=2.0.2)

target_sources(tidemark_io PRIVATE client.cpp message.cpp options.cpp)
target_link_libraries(tidemark_io PRIVATE PkgConfig::rdkafka)
