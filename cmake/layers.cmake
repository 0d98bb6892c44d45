# How a folder becomes a library, a test program or a benchmark.

# The standard library and fmt, parsed once for every target. The flags must match in all of them,
# so the definitions that libraries would add are set for the whole project.
add_compile_definitions(FMT_SHARED SPDLOG_SHARED_LIB SPDLOG_COMPILED_LIB SPDLOG_FMT_EXTERNAL
                        BOOST_TEST_DYN_LINK HELIX_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})
set(HELIX_COMMON_HEADERS
    <algorithm> <array> <atomic> <chrono> <condition_variable> <deque> <filesystem> <functional> <map>
    <memory> <mutex> <optional> <ranges> <set> <span> <string> <string_view> <thread> <unordered_map>
    <unordered_set> <variant> <vector> <fmt/format.h>)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
add_library(helix_pch OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
target_precompile_headers(helix_pch PRIVATE ${HELIX_COMMON_HEADERS})

# Tests are compiled without optimisation, which more than halves their build time.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/test_main.cpp
     CONTENT "#include <boost/test/unit_test.hpp>
int main(int argc, char** argv) { return boost::unit_test::unit_test_main([] { return true; }, argc, argv); }
")
add_library(helix_test_main OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/test_main.cpp)
target_compile_options(helix_test_main PUBLIC -O0)
target_link_libraries(helix_test_main PUBLIC Boost::unit_test_framework)
target_precompile_headers(helix_test_main PRIVATE ${HELIX_COMMON_HEADERS} <boost/test/unit_test.hpp>)
add_custom_target(unit_tests)

# helix_layer(FOLDER [EXCEPT regex] [USES target...]) makes helix_FOLDER from the folder's sources.
function(helix_layer folder)
  cmake_parse_arguments(ARG "" "EXCEPT" "USES" ${ARGN})
  string(REPLACE "/" "_" name "helix_${folder}")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.cpp)
  if(ARG_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${ARG_EXCEPT})
  endif()
  add_library(${name} STATIC ${sources} ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${name} PUBLIC ${ARG_USES})
  target_precompile_headers(${name} REUSE_FROM helix_pch)
endfunction()

# helix_tests(FOLDER) makes the Boost.Test program FOLDER_tests from tests/FOLDER.
function(helix_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS tests/${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_tests EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${folder}_tests PRIVATE helix_${folder} helix_protocol helix_test_main)
  target_precompile_headers(${folder}_tests REUSE_FROM helix_test_main)
  add_dependencies(unit_tests ${folder}_tests)
  add_test(NAME ${folder} COMMAND ${folder}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

# bench/LAYER_NAME.cpp becomes the program bench_LAYER_NAME, linked with that layer.
function(helix_benchmarks)
  file(GLOB sources CONFIGURE_DEPENDS bench/*.cpp)
  foreach(source ${sources})
    cmake_path(GET source STEM name)
    string(REGEX MATCH "^[a-z]+" layer ${name})
    add_executable(bench_${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(bench_${name} PRIVATE helix_${layer} helix_protocol)
  endforeach()
endfunction()

# helix_embed_text(TARGET NAME PATH) defines `helix::NAME`, an extern const std::string_view of a text file.
function(helix_embed_text target name path)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  set(source ${PROJECT_BINARY_DIR}/embedded/${name}.cpp)
  file(GENERATE OUTPUT ${source} CONTENT "#include <string_view>
namespace helix { extern const std::string_view ${name} = R\"embedded(${text})embedded\"; }
")
  target_sources(${target} PRIVATE ${source})
endfunction()
