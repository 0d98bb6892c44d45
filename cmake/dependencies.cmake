# Every library comes from the distribution; scripts/packages lists Debian's names for them.

find_package(Threads REQUIRED)
find_package(fmt REQUIRED) # before restinio, whose configuration uses fmt::fmt without finding it
find_package(restinio CONFIG REQUIRED)
find_package(RocksDB CONFIG REQUIRED)
find_package(RapidJSON CONFIG REQUIRED)
find_package(CURL REQUIRED)
find_package(LibXml2 REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(pugixml REQUIRED)
find_package(Boost 1.74 REQUIRED COMPONENTS unit_test_framework)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GIT2 REQUIRED IMPORTED_TARGET libgit2)
pkg_check_modules(JEMALLOC REQUIRED IMPORTED_TARGET jemalloc)
find_library(CAF_CORE caf_core REQUIRED) # CAF ships no CMake or pkg-config file
find_library(CAF_IO caf_io REQUIRED)
pkg_check_modules(NGHTTP2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
find_library(STEMMER stemmer REQUIRED)
