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
# Beast is slow to compile, so it has a unit of its own. That needs the usual optimisation too, as the linker may take
# the whole program's copy of a standard function from it.
set_source_files_properties(src/http.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
