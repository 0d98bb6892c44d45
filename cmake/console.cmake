# Bundles console/ and embeds the result in the server. Everything it makes stays in the build folder.

find_program(NPM npm REQUIRED)
set(console_source ${PROJECT_SOURCE_DIR}/console)
set(console_build ${PROJECT_BINARY_DIR}/console)
file(MAKE_DIRECTORY ${console_build})

add_custom_command(
  OUTPUT ${console_build}/installed
  DEPENDS ${console_source}/package.json ${console_source}/package-lock.json
  COMMAND ${CMAKE_COMMAND} -E copy ${console_source}/package.json ${console_source}/package-lock.json .
  COMMAND ${NPM} ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch installed
  WORKING_DIRECTORY ${console_build}
  COMMENT "Installing Preact and esbuild"
  VERBATIM)

file(GLOB_RECURSE console_inputs CONFIGURE_DEPENDS ${console_source}/src/*)
set(console_embedder ${PROJECT_SOURCE_DIR}/cmake/embed_console.cmake)
add_custom_command(
  OUTPUT ${console_build}/files.cpp
  DEPENDS ${console_build}/installed ${console_inputs} ${console_source}/tsconfig.json ${console_embedder}
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${console_build}/node_modules node_modules/.bin/esbuild
          ${console_source}/src/main.tsx --bundle --minify --target=es2022 --log-level=warning
          --outfile=console.js
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${console_source}/src -P ${console_embedder}
  WORKING_DIRECTORY ${console_build}
  COMMENT "Bundling the console"
  VERBATIM)
target_sources(helix_protocol_server PRIVATE ${console_build}/files.cpp)
