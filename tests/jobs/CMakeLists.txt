tidemark_test(jobs SOURCES expression_test.cpp key_test.cpp parse_test.cpp LIBRARIES tidemark::jobs)
target_include_directories(jobs_test PRIVATE ${PROJECT_SOURCE_DIR}/jobs/src)
