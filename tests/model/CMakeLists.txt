add_library(tidemark_model STATIC grouping.cpp restarts.cpp run.cpp splits.cpp strays.cpp trigger_state.cpp)
target_include_directories(tidemark_model PUBLIC ${PROJECT_SOURCE_DIR}/tests)
tidemark_compile_quickly(tidemark_model tidemark_headers)
target_link_libraries(tidemark_model PUBLIC tidemark::engine)

tidemark_test(model SOURCES chain_test.cpp engine.cpp graph_test.cpp lookup_test.cpp random.cpp strays_test.cpp
              LIBRARIES tidemark_model fmt::fmt)
target_include_directories(model_test PRIVATE ${PROJECT_SOURCE_DIR}/engine/src)
