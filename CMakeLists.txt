cmake_minimum_required(VERSION 3.25)
project(helix VERSION 0.3.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
if(HELIX_SANITIZE)
  include(cmake/sanitize.cmake)
endif()
include(cmake/layers.cmake)

# One library a folder. tests/e2e/test_layers.py checks that the includes keep to this order.
helix_layer(protocol EXCEPT "^protocol/server/" USES fmt::fmt OpenSSL::Crypto Threads::Threads ${PCRE2})
helix_layer(sim USES fmt::fmt)
helix_layer(storage USES helix_protocol RocksDB::rocksdb-shared ${STEMMER} PkgConfig::ZSTD)
helix_layer(clients USES helix_protocol CURL::libcurl Threads::Threads)
target_link_libraries(helix_clients PRIVATE LibXml2::LibXml2 PkgConfig::NGHTTP2 OpenSSL::SSL)
helix_layer(config USES helix_storage helix_clients tomlplusplus::tomlplusplus ${CCTZ})
helix_layer(workspace USES helix_protocol PkgConfig::GIT2 ZLIB::ZLIB pugixml::pugixml Threads::Threads)
helix_embed_text(helix_workspace kScreenPlugin workspace/search/screen.py)
include(cmake/grammars.cmake)
helix_layer(protocol/server USES helix_protocol restinio::restinio OpenSSL::SSL)
include(cmake/console.cmake)
helix_layer(actors USES helix_config helix_sim helix_workspace spdlog::spdlog ${CAF_CORE} ${CAF_IO} OpenSSL::SSL)
helix_layer(node USES helix_actors)
helix_layer(cli EXCEPT "^cli/main.cpp" USES helix_node helix_protocol_server CLI11::CLI11)

# The simulation is vectorised in every build type. Without fused multiply-adds, a seed gives the same
# decision at every vector width.
target_compile_options(helix_sim PRIVATE -O3 -ffp-contract=off -fno-math-errno -fno-trapping-math)
set_target_properties(helix_sim PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)

add_executable(helix cli/main.cpp)
# Most of what a tick allocates is freed by another thread, which is slow in glibc's allocator.
target_link_libraries(helix PRIVATE helix_cli $<$<NOT:$<BOOL:${HELIX_SANITIZE}>>:PkgConfig::JEMALLOC>)
include(cmake/packaging.cmake)

enable_testing()
foreach(layer protocol sim config storage clients workspace actors node cli)
  helix_tests(${layer})
endforeach()
helix_benchmarks()
