tidemark_test(engine
  SOURCES assert_test.cpp checkpoint_test.cpp combiners_test.cpp deduplication_test.cpp drop_limit_test.cpp
          interruption_test.cpp live_test.cpp panes_test.cpp redeploy_test.cpp repeats_test.cpp runtime_test.cpp
          steps_test.cpp strays_test.cpp structures_test.cpp windows_test.cpp
          byte_log_test.cpp change_log_test.cpp monitor_test.cpp timer_storms_test.cpp external_sorter_test.cpp
          scratch_file_test.cpp spilled_keys_test.cpp work_queues_test.cpp bundles_test.cpp
  LIBRARIES tidemark::engine)
target_include_directories(engine_test PRIVATE ${PROJECT_SOURCE_DIR}/engine/src)
