add_custom_target(parquet_test DEPENDS tidemark)
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *_test.py)
list(TRANSFORM modules REPLACE "_test\\.py$" "")
tidemark_python_tests(parquet MODULES ${modules} ENVIRONMENT TIDEMARK_PROGRAM=$<TARGET_FILE:tidemark>)
