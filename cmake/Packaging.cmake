# What `cmake --install` puts in place, and the Debian package that `cpack` makes of it.
include(GNUInstallDirs)

install(TARGETS taskworker-controller taskworker-agent kubectl-taskworker taskworker-run
        COMPONENT programs)
# kubectl finds a plugin's completions by this name on PATH.
install(PROGRAMS cli/kubectl_complete-taskworker TYPE BIN COMPONENT programs)
install(DIRECTORY charts/taskworker/definitions/
        DESTINATION ${CMAKE_INSTALL_DATADIR}/taskworker/crds COMPONENT programs)

set(CPACK_GENERATOR DEB)
# The rv1 library is a component of its own, and not in the package.
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};${PROJECT_NAME};programs;/")
set(CPACK_PACKAGE_CONTACT "The TaskWorker maintainers" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Kubernetes operator for disposable GPU workers")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "The controller, the agent, the kubectl plugin, the runner and the CRDs. It starts no service.")
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_STRIP_FILES ON)
include(CPack)
