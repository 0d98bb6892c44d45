# Builds tree-sitter and its grammars from the C sources in their own npm packages, which
# workspace/languages/grammars/package-lock.json pins. Everything it makes stays in the build folder.

enable_language(C)
set(CMAKE_C_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
find_program(NPM npm REQUIRED)
set(grammars_source ${PROJECT_SOURCE_DIR}/workspace/languages/grammars)
set(grammars_build ${PROJECT_BINARY_DIR}/grammars)
file(MAKE_DIRECTORY ${grammars_build})

set(tree_sitter ${grammars_build}/node_modules/tree-sitter/vendor/tree-sitter/lib)
set(grammar_files
    cpp/src/parser.c cpp/src/scanner.c go/src/parser.c java/src/parser.c python/src/parser.c
    python/src/scanner.c rust/src/parser.c rust/src/scanner.c typescript/tsx/src/parser.c
    typescript/tsx/src/scanner.c)
list(TRANSFORM grammar_files PREPEND ${grammars_build}/node_modules/tree-sitter-)

add_custom_command(
  OUTPUT ${grammar_files} ${tree_sitter}/src/lib.c ${tree_sitter}/include/tree_sitter/api.h
  DEPENDS ${grammars_source}/package.json ${grammars_source}/package-lock.json
  COMMAND ${CMAKE_COMMAND} -E copy ${grammars_source}/package.json ${grammars_source}/package-lock.json .
  COMMAND ${NPM} ci --legacy-peer-deps --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
  WORKING_DIRECTORY ${grammars_build}
  COMMENT "Installing tree-sitter and its grammars"
  VERBATIM)

add_library(helix_grammars STATIC ${grammar_files} ${tree_sitter}/src/lib.c)
target_compile_options(helix_grammars PRIVATE -w)
# A parser is tables, which optimising only makes slow to compile. The runtime is optimised in every build.
set_source_files_properties(${tree_sitter}/src/lib.c PROPERTIES
                            COMPILE_OPTIONS -O2 INCLUDE_DIRECTORIES "${tree_sitter}/include;${tree_sitter}/src")
foreach(file ${grammar_files})
  cmake_path(GET file PARENT_PATH folder)
  set_source_files_properties(${file} PROPERTIES COMPILE_OPTIONS -O0 INCLUDE_DIRECTORIES ${folder})
endforeach()

target_link_libraries(helix_workspace PRIVATE helix_grammars)
set_source_files_properties(workspace/languages/parsing.cpp PROPERTIES
                            INCLUDE_DIRECTORIES ${tree_sitter}/include
                            OBJECT_DEPENDS ${tree_sitter}/include/tree_sitter/api.h)
