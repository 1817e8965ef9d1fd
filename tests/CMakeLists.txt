find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

add_subdirectory(engine)
add_subdirectory(model)
add_subdirectory(io)
add_subdirectory(jobs)
add_subdirectory(cli)
add_subdirectory(conformance)
