# NAME_fuzz.c is a libFuzzer target. Every build compiles them, so that they keep up with the code
# and are linted; only the fuzz preset links them.
option(C2R_FUZZ "Link the libFuzzer targets (needs clang)" OFF)

add_library(fuzz_helpers STATIC ../unit/translate/client.c ../unit/translate/server.c)
target_include_directories(fuzz_helpers PUBLIC ..)
target_link_libraries(fuzz_helpers PUBLIC bridge config input schema translate)

file(GLOB sources CONFIGURE_DEPENDS *_fuzz.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  if(C2R_FUZZ)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${source})
  endif()
  target_link_libraries(${name} PRIVATE fuzz_helpers)
endforeach()
