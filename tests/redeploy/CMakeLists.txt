add_custom_target(redeploy_test DEPENDS tidemark)
tidemark_python_tests(redeploy MODULES check first_release model outputs steps
                      ENVIRONMENT TIDEMARK_PROGRAM=$<TARGET_FILE:tidemark>)
