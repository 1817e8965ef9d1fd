# An independent reader, to hold ours to.
find_library(CSV_LIBRARY csv REQUIRED)
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)

tidemark_test(io
  SOURCES buffers_test.cpp clock_test.cpp compression_test.cpp csv_test.cpp decimal_test.cpp file_sink_test.cpp
          file_source_test.cpp gzip_test.cpp json_test.cpp parts_test.cpp restart_test.cpp scan_test.cpp spool_test.cpp
          support.cpp times_test.cpp value_test.cpp vectors_test.cpp
  LIBRARIES tidemark::sinks tidemark::sources ${CSV_LIBRARY} ZLIB::ZLIB)
target_include_directories(io_test PRIVATE ${PROJECT_SOURCE_DIR}/io/src ${PROJECT_SOURCE_DIR}/sinks/src)
target_include_directories(io_test SYSTEM PRIVATE ${CSV_INCLUDE_DIR})
