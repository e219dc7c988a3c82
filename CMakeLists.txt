cmake_minimum_required(VERSION 3.19)
project(chat2responses VERSION 0.3.0 LANGUAGES C
        DESCRIPTION "Reverse proxy from OpenAI Chat Completions to the Responses API")

option(C2R_WERROR "Treat compiler warnings as errors" OFF)
set(C2R_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
include(CTest)
include(GNUInstallDirs)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

string(REPLACE "-DNDEBUG" "" CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}") # keeps assertions
add_compile_definitions(_GNU_SOURCE C2R_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla
                    -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings
                    -fstack-protector-strong -fno-plt -fvisibility=hidden
                    $<$<BOOL:${C2R_WERROR}>:-Werror>)
add_link_options(-pie LINKER:-z,relro,-z,now)
add_link_options(LINKER:-z,stack-size=8388608) # as on glibc; musl would give a thread only 128 kB
if(C2R_SANITIZE)
  add_compile_options(-fsanitize=${C2R_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${C2R_SANITIZE})
  add_compile_definitions(C2R_SANITIZED)
elseif(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  add_link_options($<$<C_COMPILER_ID:GNU>:-flto-partition=one>) # more would need make
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto>=3)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.80)
pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(MHD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.75)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
find_library(UNISTRING unistring REQUIRED) # it has no pkg-config file

add_subdirectory(src)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
include(config/debian/package.cmake)
