# Each folder is a library, named after the folder's last component. Its files may include only the
# libraries that its line lists; scripts/check_layers.py checks that.
function(layer folder)
  get_filename_component(name ${folder} NAME)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  get_property(taken GLOBAL PROPERTY layer_sources) # by the library of a subfolder
  list(REMOVE_ITEM sources ${taken} "")
  set_property(GLOBAL APPEND PROPERTY layer_sources ${sources})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

layer(base PkgConfig::CRYPTO Threads::Threads m)
layer(json base PkgConfig::CJSON)
layer(schema base json PkgConfig::PCRE2)
layer(translate base json schema)
layer(upstream base json PkgConfig::CURL)
layer(config base json translate upstream)
layer(bridge base json translate upstream config PkgConfig::HIREDIS)

layer(migrate/input base json translate PkgConfig::ZLIB)
layer(migrate/check base json translate config bridge input schema)
layer(migrate/compare base json translate upstream config bridge input schema ${UNISTRING})
layer(migrate/probe base json translate upstream config bridge schema compare)
layer(migrate/report base json compare)
include(migrate/report/assets.cmake)

layer(server/http base PkgConfig::MHD)
layer(server/observe base json translate upstream config bridge)
layer(server base json translate upstream config bridge compare http observe)

layer(cli base json translate upstream config bridge input schema check compare probe report server)

add_executable(chat2responses main.c)
target_link_libraries(chat2responses PRIVATE cli)
set_target_properties(chat2responses PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
