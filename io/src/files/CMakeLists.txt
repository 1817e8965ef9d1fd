target_sources(tidemark_io PRIVATE bookmark.cpp disk.cpp file_state.cpp folder_names.cpp glob.cpp held_file.cpp
               local_files.cpp local_streams.cpp paths.cpp zip.cpp)
target_link_libraries(tidemark_io PRIVATE PkgConfig::zip Threads::Threads)
