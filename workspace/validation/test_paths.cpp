#include "workspace/validation/test_paths.hpp"

#include <algorithm>

#include "workspace/validation/strings.hpp"

namespace helix::workspace::validation {
namespace {

bool has_folder(std::string_view path, Words patterns) {
  const std::string folder = folder_of(path);
  return std::ranges::any_of(split(folder, '/'), [&](auto name) { return matches_any(name, patterns); });
}

}  // namespace

bool is_code_path(std::string_view path) {
  return is_any(path.substr(path.rfind('.') + 1),
                {"py", "js", "cjs", "mjs", "jsx", "ts", "cts", "mts",   "tsx", "go",    "rs",
                 "c",  "h",  "cc",  "cpp", "cxx", "hh", "hpp", "java",  "kt",  "scala", "groovy",
                 "cs", "rb", "php", "pl",  "pm",  "t",  "lua", "swift", "ex",  "exs",   "sh"});
}

bool has_test_name(std::string_view path) {
  return matches_any(file_name(path),
                     {"test[-_.]*", "tests.*", "*[-_.]test.*", "*[-_.]tests.*", "*_unittest.*", "*.spec.*",
                      "*_spec.rb", "*Test.*", "*Tests.*", "*.test-d.ts", "*.snap", "*.ambr", "*.golden",
                      "*.bats", "conftest.py", "testutil*", "testhelper*", "setupTests.*"});
}

bool is_in_test_folder(std::string_view path) {
  return starts_with_any(path, {"test/", "t/"}) || contains(path, "src/test/") ||
         has_folder(path, {"tests", "Tests", "*[-_.]tests", "*.Tests", "unittests", "__tests__", "testdata",
                           "test[-_]data", "testsuite", "testFixtures", "__snapshots__", "__mocks__",
                           "__fixtures__", "testutil", "testutils"});
}

bool is_runner_config(std::string_view path) {
  return has_folder(path, {"node_modules", "site-packages", "*.dist-info", ".cargo", ".mvn", "__pycache__",
                           "testify"}) ||
         matches_any(file_name(path), {".helix.toml",
                                       "pytest.ini",
                                       ".pytest.ini",
                                       "pytest.toml",
                                       ".pytest.toml",
                                       "tox.ini",
                                       "noxfile.py",
                                       ".coveragerc",
                                       "sitecustomize.*",
                                       "usercustomize.*",
                                       "*.pth",
                                       "*.pyc",
                                       "entry_points.txt",
                                       "pyvenv.cfg",
                                       "jest.config.*",
                                       "jest[-.]setup.*",
                                       "vitest.*",
                                       ".mocharc*",
                                       "mocha.opts",
                                       ".babelrc*",
                                       "babel.config.*",
                                       ".swcrc",
                                       ".npmrc",
                                       "rust-toolchain*",
                                       "go.work",
                                       "CTestCustom.cmake*",
                                       "CTestTestfile.cmake",
                                       "junit-platform.properties",
                                       "mvnw",
                                       "gradlew",
                                       "gradle-wrapper.*",
                                       ".rspec",
                                       "phpunit.xml*",
                                       ".env",
                                       ".env.test*",
                                       ".python-version",
                                       ".tool-versions"});
}

bool is_check_config(std::string_view path) {
  return matches_any(file_name(path),
                     {"*ruff.toml", "*mypy.ini", ".flake8", "*pylintrc", "pyrightconfig.json", ".eslint*",
                      "eslint.config.*", "tsconfig*.json", "biome.json*", ".prettier*", "*clippy.toml",
                      "*rustfmt.toml", ".golangci.*", ".clang-tidy", ".clang-format", "checkstyle*.xml"});
}

std::optional<std::string> shadows_runner(std::string_view path) {
  if (!matches_any(path, {"*.py", "*.so"})) return {};
  for (const std::string_view name : split(path, '/')) {
    if (is_any(before(name, "."),
               {"pytest", "_pytest", "pluggy", "iniconfig", "unittest", "doctest", "helix_pytest"})) {
      return folder_of(path.substr(0, static_cast<std::size_t>(name.data() - path.data())));
    }
  }
  return {};
}

}  // namespace helix::workspace::validation
