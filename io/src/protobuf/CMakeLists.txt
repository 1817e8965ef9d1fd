# libprotobuf parses schemas. Its messages would cost an allocation for each field, wanted or not, so the decoding is
# here, and the tests hold it to the library's.
target_sources(tidemark_io PRIVATE built_in.cpp loader.cpp reader.cpp scanner.cpp schema.cpp types.cpp
                                   well_known.cpp)
target_link_libraries(tidemark_io PRIVATE PkgConfig::protobuf)

# The parser is in libprotobuf, but Debian ships its header with the compiler's.
find_file(PROTOBUF_PARSER_HEADER google/protobuf/compiler/parser.h HINTS ${protobuf_INCLUDEDIR})
if(NOT PROTOBUF_PARSER_HEADER)
  message(FATAL_ERROR "The headers of Protobuf's compiler are missing (in Debian, libprotoc-dev).")
endif()
