tidemark_library(flink
  src/job_codec.cpp
  src/job_graph.cpp
  src/limits.cpp
  src/packing.cpp
  src/sink_adapters.cpp
  src/source_adapters.cpp
  src/submission.cpp
  src/worker.cpp)
target_link_libraries(tidemark_flink PUBLIC tidemark::jobs PRIVATE fmt::fmt)

# Only the jar's library needs Java, and only its headers. FindJNI knows few places for them by itself.
find_program(JAVAC javac)
if(JAVAC)
  file(REAL_PATH ${JAVAC} javac)
  get_filename_component(JAVA_HOME ${javac}/../.. ABSOLUTE)
  find_package(JNI OPTIONAL_COMPONENTS JVM)
endif()
if(JNI_FOUND)
  add_library(tidemark_flink_jni MODULE jni.cpp)
  target_link_libraries(tidemark_flink_jni PRIVATE tidemark::flink JNI::JNI)
  set_target_properties(tidemark_flink_jni PROPERTIES OUTPUT_NAME tidemark_flink
                                                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  # Each job loads a copy of its own. None is unloaded, as the libraries that it uses may have started threads.
  target_link_options(tidemark_flink_jni PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                      LINKER:-z,nodelete LINKER:-z,defs LINKER:--as-needed)
endif()
