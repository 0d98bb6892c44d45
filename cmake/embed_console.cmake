# A script for the folder that holds the bundle: writes files.cpp, whose names protocol/server/console.cpp uses.

file(WRITE files.cpp "#include <string_view>\nusing namespace std::literals;\n")

function(embed name path)
  file(READ ${path} text)
  file(APPEND files.cpp
       "namespace helix { extern const std::string_view ${name} = R\"embedded(${text})embedded\"sv; }\n")
endfunction()

embed(kConsolePage ${SOURCE}/index.html)
embed(kConsoleIcon ${SOURCE}/icon.svg)
embed(kConsoleScript console.js)
embed(kConsoleStyles console.css)
