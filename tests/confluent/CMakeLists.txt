# These hold the program to Confluent's own serializers, so they run in the environment that `scripts/test` makes of
# requirements.txt.
add_custom_target(confluent_test DEPENDS tidemark)
set(Python3_EXECUTABLE ${PROJECT_SOURCE_DIR}/build/venv/confluent/bin/python)
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *_test.py)
list(TRANSFORM modules REPLACE "_test\\.py$" "")
tidemark_python_tests(confluent MODULES ${modules} ENVIRONMENT TIDEMARK_PROGRAM=$<TARGET_FILE:tidemark>)
