# What `cmake --install` copies, and the Debian package that `cpack -G DEB` makes of it.
install(TARGETS chat2responses)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(FILES CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME NEWS)
install(FILES config/chat2responses.ini DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
install(DIRECTORY config/monitoring DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
configure_file(config/chat2responses.1.in chat2responses.1 @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/chat2responses.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

# Only when asked for, and in the package: the unit names a file outside the prefix.
install(FILES config/chat2responses.service DESTINATION lib/systemd/system
        COMPONENT service EXCLUDE_FROM_ALL)
install(FILES config/chat2responses.ini DESTINATION /etc/chat2responses
        COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
# Debian requires an address. This one is reserved for having no mailbox; give your own with -D.
set(CPACK_PACKAGE_CONTACT "The chat2responses authors <authors@chat2responses.invalid>"
    CACHE STRING "The package's maintainer")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/documents.cmake)
set(CPACK_PACKAGE_DESCRIPTION
    "An application written for Chat Completions changes its base URL and then
runs on the Responses API. The program also checks and compares recorded
requests, to show whether that move is safe.")
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL Unspecified service)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, passwd")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
if(CMAKE_CROSSCOMPILING) # CPack would name the building machine's architecture
  execute_process(COMMAND dpkg-architecture -t ${CMAKE_LIBRARY_ARCHITECTURE} -q DEB_HOST_ARCH
                  OUTPUT_VARIABLE CPACK_DEBIAN_PACKAGE_ARCHITECTURE
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
include(CPack)
