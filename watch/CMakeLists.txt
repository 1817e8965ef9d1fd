file(READ dashboard/dashboard.html html)
file(READ dashboard/dashboard.css css)
# The scripts are served as one, in this order.
set(js "")
foreach(part elements numbers summary splits pipeline outcomes drops main)
  file(READ dashboard/${part}.js script)
  string(APPEND js "${script}\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS dashboard/${part}.js)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS dashboard/dashboard.html dashboard/dashboard.css)
configure_file(src/assets.cpp.in assets.cpp @ONLY)

tidemark_library(watch
  src/diagnosis.cpp
  src/http.cpp
  src/metrics.cpp
  src/server.cpp
  src/status_json.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
target_link_libraries(tidemark_watch PUBLIC tidemark::engine PRIVATE tidemark::io fmt::fmt Threads::Threads)
# It serves a request a second, and Beast takes twice as long to compile in full.
set_source_files_properties(src/http.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
