add_library(fuzz_targets STATIC addresses.cpp aggregates.cpp documents.cpp flink.cpp formats.cpp http.cpp kafka.cpp
            messages.cpp options.cpp packed_files.cpp recording.cpp state.cpp target.cpp waiting_output.cpp
            written_messages.cpp ../avro/mock_registry.cpp)
tidemark_test_code(fuzz_targets)
foreach(layer engine io sources sinks jobs runners/flink/native)
  target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/${layer}/src)
endforeach()
target_link_libraries(fuzz_targets PUBLIC tidemark::flink tidemark::watch)

tidemark_test(fuzz SOURCES seeds_test.cpp LIBRARIES fuzz_targets)

# Only the preset `fuzz` gives the libraries the coverage that steers libFuzzer. Elsewhere its entry points are
# only compiled.
add_library(fuzzer_entry OBJECT fuzzer.cpp)
target_link_libraries(fuzzer_entry PUBLIC fuzz_targets)
if(CMAKE_CXX_FLAGS_DEBUG MATCHES "-fsanitize=fuzzer-no-link")
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzzer_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  # The module for Parquet reports its coverage to the program that loads it.
  set_target_properties(fuzzer PROPERTIES ENABLE_EXPORTS ON)
endif()
