target_sources(tidemark_sources PRIVATE click_model.cpp source.cpp tracker_event.cpp)
