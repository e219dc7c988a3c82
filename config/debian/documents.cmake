# CPack runs this before it packs. It adds the changelog that Debian's policy requires, and
# compresses the documents that the policy says to.
file(GLOB_RECURSE news ${CPACK_TEMPORARY_DIRECTORY}/*/NEWS)
file(GLOB_RECURSE manual ${CPACK_TEMPORARY_DIRECTORY}/*/chat2responses.1)
get_filename_component(folder ${news} DIRECTORY)
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${folder}/changelog "chat2responses (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Release ${CPACK_PACKAGE_VERSION}. NEWS.gz lists the changes and the steps to upgrade.

 -- ${CPACK_PACKAGE_CONTACT}  ${date}
")
file(CHMOD ${folder}/changelog PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
execute_process(COMMAND gzip -9 --no-name ${folder}/changelog ${news} ${manual}
                COMMAND_ERROR_IS_FATAL ANY)
