# What `cmake --install` installs, and the Debian package that `cpack` makes of it. Everything lies under the
# prefix, so a user can install into their home folder.

include(GNUInstallDirs)
set(data ${CMAKE_INSTALL_DATADIR})

install(TARGETS helix)
install(DIRECTORY config/agents DESTINATION ${data}/helix)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES CHANGELOG.md LICENSE packaging/debian/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES packaging/helix.apparmor DESTINATION ${data}/helix/apparmor RENAME helix)
# systemd looks in lib, whatever the platform calls its library folder.
install(FILES packaging/helix.service DESTINATION lib/systemd/system)
install(FILES packaging/helix.sysusers DESTINATION lib/sysusers.d RENAME helix.conf)

install(FILES packaging/completions/helix.bash DESTINATION ${data}/bash-completion/completions RENAME helix)
install(FILES packaging/completions/helix.zsh DESTINATION ${data}/zsh/vendor-completions RENAME _helix)
install(FILES packaging/completions/helix.fish DESTINATION ${data}/fish/vendor_completions.d)
helix_embed_text(helix_cli kBashCompletion packaging/completions/helix.bash)
helix_embed_text(helix_cli kZshCompletion packaging/completions/helix.zsh)
helix_embed_text(helix_cli kFishCompletion packaging/completions/helix.fish)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "Helix maintainers <helix@localhost>" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "durable runtime for AI agents and coding missions")
set(CPACK_PACKAGE_DESCRIPTION
    "Helix is an independent implementation of the Agent Execution Protocol. It
journals every step of an agent, holds irreversible calls for a person, and
proves a change to a repository with that repository's own tests.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "bubblewrap, ca-certificates, git, tzdata")
# The interpreter of helix.run_code, and pushing to a remote over SSH.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3, openssh-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, git-lfs")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/debian/postinst
                                       ${PROJECT_SOURCE_DIR}/packaging/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# Folders would otherwise take their mode from the umask of whoever makes the package.
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_BINARY_DIR}/package_modes.cmake)
file(WRITE ${CPACK_PRE_BUILD_SCRIPTS}
     [[execute_process(COMMAND chmod -R go=rX "${CPACK_TEMPORARY_DIRECTORY}" COMMAND_ERROR_IS_FATAL ANY)]])
include(CPack)
