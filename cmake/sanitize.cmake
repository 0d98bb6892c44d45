# The build that scripts/sanitize makes: everything under ASan and UBSan, and the fuzzers. It needs clang.

# CAF's spawn binds references to null, in every program.
set(HELIX_SANITIZERS -fsanitize=address,undefined -fno-sanitize=null,vptr,function -fno-sanitize-recover=all)
add_compile_options(${HELIX_SANITIZERS} -fsanitize=fuzzer-no-link -gline-tables-only "SHELL:-Xclang -fno-pch-timestamp")
add_link_options(${HELIX_SANITIZERS})
# RapidJSON measures an empty stack by adding to a null pointer.
set_source_files_properties(protocol/base/json.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)

add_custom_target(fuzzers)
file(GLOB fuzzers CONFIGURE_DEPENDS tests/fuzz/*.cpp)
foreach(source ${fuzzers})
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(fuzz_${name} PRIVATE helix_actors helix_protocol_server -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
