taskworker_test(agent_test SOURCES cgroups_test.cpp LIBRARIES agent_host)
