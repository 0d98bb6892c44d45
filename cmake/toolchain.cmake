# Compiler flags, the compiler cache and the linker.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, or Debug for a quick unoptimised build" FORCE)
endif()
# No NDEBUG: a broken invariant stops the process in every build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_DEBUG "-O0")

# Designated initialisers leave out the fields that have defaults.
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers)

option(HELIX_WERROR "Treat compiler warnings as errors" OFF)
if(HELIX_WERROR)
  add_compile_options(-Werror)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # The sloppiness lets precompiled headers be cached; the base folder lets checkouts share entries.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
