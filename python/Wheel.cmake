# For a build by pip, which pyproject.toml starts.

# Arrow's libraries come from the wheel that pip has installed for this build.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -c
                "import importlib.util; print(*importlib.util.find_spec('pyarrow').submodule_search_locations)"
                OUTPUT_VARIABLE pyarrow OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
set(TIDEMARK_ARROW_WHEEL "${pyarrow}" CACHE PATH "" FORCE)

# pip's own prefix is a temporary directory, where the program must never look for a module.
set(CMAKE_INSTALL_PREFIX /usr/local)

# Nothing has installed the system's packages first, so one message names all that are missing. These are the ones that
# the layers' own lists leave out, as they are needed only to compile.
tidemark_need("Python's headers" Python_Development.Module_FOUND python3-dev)
tidemark_need_package(libcli11-dev CLI11 2.1 CONFIG)
tidemark_need_package(tao-pegtl-dev pegtl 3 CONFIG)
find_path(XXHASH_INCLUDE_DIR xxhash.h)
tidemark_need(xxHash XXHASH_INCLUDE_DIR libxxhash-dev)
find_path(CONCURRENTQUEUE_INCLUDE_DIR concurrentqueue.h PATH_SUFFIXES concurrentqueue concurrentqueue/moodycamel)
tidemark_need(concurrentqueue CONCURRENTQUEUE_INCLUDE_DIR libconcurrentqueue-dev)
if(TIDEMARK_WITH_MIMALLOC)
  find_library(MIMALLOC_LIBRARY mimalloc)
  tidemark_need(mimalloc MIMALLOC_LIBRARY libmimalloc-dev)
endif()
