tidemark_test(jobs SOURCES aggregate_test.cpp check_test.cpp empty_windows_test.cpp event_time_test.cpp expression_test.cpp
                           graph_test.cpp key_test.cpp missing_field_check_test.cpp parse_test.cpp repeats_test.cpp
                           unusable_test.cpp yaml_test.cpp
              LIBRARIES tidemark::jobs test_database)
target_include_directories(jobs_test PRIVATE ${PROJECT_SOURCE_DIR}/jobs/src)
