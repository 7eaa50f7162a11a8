taskworker_test(cli_test
  SOURCES arguments_test.cpp check_test.cpp output_test.cpp timeline_test.cpp views_test.cpp
  LIBRARIES taskworker_commands)
