pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(config_fixture STATIC unit/config_fixture.c)
target_include_directories(config_fixture PRIVATE . ../src ${CMOCKA_INCLUDE_DIRS})

# unit/ mirrors src/. Each NAME_test.c is a program linked against its folder's library, with the
# other .c files of its folder as helpers.
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/*_test.c)
foreach(source IN LISTS unit_tests)
  string(REGEX MATCH "([^/]+)/([^/]+)_test\\.c$" _ ${source})
  set(layer ${CMAKE_MATCH_1})
  set(name ${layer}_${CMAKE_MATCH_2})
  get_filename_component(folder ${source} DIRECTORY)
  file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER helpers EXCLUDE REGEX "_test\\.c$")
  add_executable(${name}_test ${source} ${helpers})
  target_include_directories(${name}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name}_test PRIVATE config_fixture ${layer} PkgConfig::CMOCKA)
  add_test(NAME unit.${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# The upstream with canned answers behind the demo and the benchmark.
pkg_check_modules(SSL REQUIRED IMPORTED_TARGET libssl)
file(GLOB standin_sources CONFIGURE_DEPENDS standin/*.c)
add_executable(standin ${standin_sources})
target_link_libraries(standin PRIVATE json PkgConfig::SSL)

# The benchmark's floor: a relay on the same libraries that translates nothing.
add_executable(floor floor/main.c)
target_link_libraries(floor PRIVATE upstream PkgConfig::MHD)

# e2e/test_NAME.py runs the real program over sockets.
file(GLOB e2e_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/e2e e2e/test_*.py)
foreach(file IN LISTS e2e_tests)
  string(REGEX REPLACE "^test_(.+)\\.py$" "e2e.\\1" name ${file})
  add_test(NAME ${name} COMMAND python3 -m unittest discover -v -s tests/e2e -p ${file}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_property(TEST ${name} PROPERTY ENVIRONMENT
               C2R_TEST_BIN=$<TARGET_FILE:chat2responses> C2R_TEST_STANDIN=$<TARGET_FILE:standin>
               TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/tsan.supp)
endforeach()

add_subdirectory(fuzz)
