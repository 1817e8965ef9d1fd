add_library(fuzz_targets STATIC documents.cpp formats.cpp fuzzer.cpp kafka.cpp options.cpp protobuf.cpp recording.cpp
                                state.cpp target.cpp)
tidemark_test_code(fuzz_targets)
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/engine/src ${PROJECT_SOURCE_DIR}/jobs/src
                           ${PROJECT_SOURCE_DIR}/sources/src)
target_link_libraries(fuzz_targets PUBLIC tidemark::jobs)

tidemark_test(fuzz SOURCES seeds_test.cpp LIBRARIES fuzz_targets)

# The fuzzer, which only scripts/fuzz builds. Clang compiles the parsers again, with coverage and sanitizers, and the
# linker takes those in place of the libraries' own. So there is no second build of everything. That needs an
# object file for each source, which the preset dev has.
add_executable(fuzzer EXCLUDE_FROM_ALL)
target_link_libraries(fuzzer PRIVATE fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
# The usual compiler's name becomes the shell's $0.
set(as_clang sh -c "exec ${CCACHE} clang++-19 \"$@\"")
set_target_properties(fuzzer PROPERTIES LINKER_LANGUAGE CXX CXX_LINKER_LAUNCHER "${as_clang}")

function(fuzz_in layer)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/${layer}/src/)
  file(GLOB parsers CONFIGURE_DEPENDS ${ARGN})
  add_library(fuzzed_${layer} OBJECT EXCLUDE_FROM_ALL ${parsers})
  target_include_directories(fuzzed_${layer} PRIVATE $<TARGET_PROPERTY:tidemark_${layer},INCLUDE_DIRECTORIES>)
  target_compile_definitions(fuzzed_${layer} PRIVATE $<TARGET_PROPERTY:tidemark_${layer},COMPILE_DEFINITIONS>)
  target_compile_options(fuzzed_${layer} PRIVATE -w -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS
                         -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all)
  set_target_properties(fuzzed_${layer} PROPERTIES CXX_COMPILER_LAUNCHER "${as_clang}" EXPORT_COMPILE_COMMANDS OFF)
  target_sources(fuzzer PRIVATE $<TARGET_OBJECTS:fuzzed_${layer}>)
endfunction()

fuzz_in(engine codec.cpp checkpoint/manifest.cpp checkpoint/segments.cpp grouping/window_codec.cpp
        state/key_record.cpp state/patch.cpp)
fuzz_in(io avro/container.cpp avro/datum.cpp avro/defaults.cpp avro/logical.cpp avro/resolution.cpp
        avro/row_decoder.cpp avro/schema.cpp bytes/unpack.cpp conversions.cpp read/csv_*.cpp read/framer.cpp
        read/json_*.cpp read/layout.cpp read/text_layout.cpp text.cpp time/*.cpp value.cpp
        protobuf/*.cpp read/schema_decoder.cpp registry/payloads.cpp)
fuzz_in(sources kafka/direct/fetch_protocol.cpp kafka/direct/record_batches.cpp recording/entries.cpp
        recording/segment.cpp)
fuzz_in(jobs bind/expression.cpp functions/*.cpp parse/*.cpp script/parse_script.cpp spec/document.cpp
        spec/read_job.cpp spec/yaml_documents.cpp)
