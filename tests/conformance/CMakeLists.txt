tidemark_test(conformance SOURCES pitfalls_test.cpp recorded_test.cpp script_test.cpp LIBRARIES tidemark::jobs tidemark_model)
target_compile_definitions(conformance_test PRIVATE RECORDED_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/recorded")
