# These hold the program to Confluent's own serializers.
add_custom_target(confluent_test DEPENDS tidemark)
tidemark_python_tests(confluent VENV)
