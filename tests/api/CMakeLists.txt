find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)

weir_add_test(api
  SOURCES client_test.cpp json_test.cpp submission_test.cpp time_test.cpp
  LIBRARIES weir::client nlohmann_json::nlohmann_json rapidcheck)
# Without this, RapidCheck takes a new seed for each run.
set_tests_properties(api PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=2000")
