target_sources(tidemark_sources PRIVATE candidates.cpp claims.cpp directories.cpp file_content.cpp file_watcher.cpp
               generation.cpp log_enumerator.cpp log_group.cpp matching.cpp rescan.cpp rotated_name.cpp
               rotation_scheme.cpp saved_state.cpp source.cpp split.cpp)
