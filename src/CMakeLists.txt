# One library a folder. A folder may include only itself and what its line leads to.
function(layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  if(NOT sources)
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE ${ARGN})
    return()
  endif()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

layer(base PkgConfig::CRYPTO Threads::Threads m)
layer(json base PkgConfig::CJSON)
layer(sse base)
layer(loop base)

layer(translate json sse)
layer(upstream loop json PkgConfig::CURL)
layer(http upstream PkgConfig::MHD)
layer(bridge translate upstream)

layer(observe bridge)
layer(config observe PkgConfig::INIH)

layer(input json)
layer(schema json)
layer(check input schema translate)
layer(report json)
include(report/assets.cmake)
layer(compare bridge input report schema)

layer(proxy compare config http)
layer(cli check proxy)

add_executable(chat2responses main.c)
target_link_libraries(chat2responses PRIVATE cli)
set_target_properties(chat2responses PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The man page is put together from the program's own help.
set(manual ${PROJECT_BINARY_DIR}/chat2responses.1)
set(manual_template ${PROJECT_SOURCE_DIR}/docs/chat2responses.1.in)
set_property(TARGET chat2responses PROPERTY LINK_DEPENDS ${manual_template})
add_custom_command(TARGET chat2responses POST_BUILD BYPRODUCTS ${manual} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:chat2responses> -DVERSION=${PROJECT_VERSION}
          -DTEMPLATE=${manual_template} -DPAGE=${manual} -P ${PROJECT_SOURCE_DIR}/docs/manual.cmake)
install(FILES ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
