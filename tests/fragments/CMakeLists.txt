# The Flink runner's native code, under a stand-in for Flink. The tests in tests/flink use the real one.
tidemark_test(fragments
  SOURCES cluster.cpp drops_test.cpp failure_test.cpp interruption_test.cpp lateness_test.cpp parity_test.cpp
          topic_test.cpp wrong_clocks_test.cpp ../avro/mock_registry.cpp
  LIBRARIES tidemark::flink test_program)
