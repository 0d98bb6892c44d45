#include "workspace/sandbox/view.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "protocol/base/text.hpp"
#include "workspace/files/folder.hpp"
#include "workspace/sandbox/sandbox.hpp"

namespace helix::workspace {
namespace {

using Words = std::string_view;  ///< separated by single spaces

constexpr Words kSystemFolders =
    "/usr /bin /sbin /lib /lib32 /lib64 /etc /nix/store /sys/devices/system/cpu /sys/fs/cgroup";

constexpr Words kPortableVariables =
    "LANG LANGUAGE LC_* TZ CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CMAKE_GENERATOR PYENV_VERSION "
    "RBENV_VERSION NODE_OPTIONS NODE_ENV RUSTFLAGS RUSTUP_TOOLCHAIN GOFLAGS GOTOOLCHAIN CGO_ENABLED";

constexpr Words kMachineVariables =
    "PATH USER LOGNAME CONDA_DEFAULT_ENV CARGO_HOME GOPATH GOMODCACHE GRADLE_USER_HOME";

/// Each of these is passed on, and the paths in it are shown.
constexpr Words kPathVariables =
    "VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYTHONPATH NODE_PATH RUSTUP_HOME GOROOT JAVA_HOME MAVEN_HOME "
    "M2_HOME "
    "GRADLE_HOME DOTNET_ROOT ANDROID_HOME GEM_HOME GEM_PATH ASDF_DIR ASDF_DATA_DIR VOLTA_HOME "
    "LD_LIBRARY_PATH "
    "LIBRARY_PATH CPATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE "
    "REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT";

constexpr Words kNetworkVariables =
    "HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy PIP_INDEX_URL UV_INDEX_URL "
    "UV_DEFAULT_INDEX "
    "npm_config_registry NPM_CONFIG_REGISTRY GOPROXY GONOSUMDB GOSUMDB";

constexpr Words kHomeToolchains =
    ".pyenv .rustup .nvm/versions .local/lib .local/share/uv/python .local/share/virtualenvs "
    ".cache/pypoetry/virtualenvs .local/share/mise/installs .sdkman/candidates .gem/ruby .tool-versions sdk "
    ".cache/ms-playwright";

/// The settings beside these hold credentials. Go's is the only build cache: keyed by content, it cannot go
/// stale.
constexpr Words kHomeCaches =
    ".m2/repository .m2/wrapper .npm/_cacache .cache/node/corepack .local/share/pnpm/store .cache/uv "
    ".nuget/packages .cache/go-build";

constexpr Words kCredentialFiles = ".env .npmrc etc/npmrc pip.conf .condarc credentials credentials.toml";

/// Masking a value this short would garble ordinary output.
constexpr std::size_t kMinSecretBytes = 6;

bool matches_any(Words patterns, std::string_view name) {
  return std::ranges::any_of(split(patterns, ' '),
                             [name](auto pattern) { return glob_match(pattern, name); });
}

bool holds_any(const fs::path& folder, Words names) {
  std::error_code absent;
  return std::ranges::any_of(split(names, ' '), [&](auto name) { return fs::exists(folder / name, absent); });
}

/// The `user:password` of a web address; empty if there is none.
std::string_view credentials_in(std::string_view value) {
  const auto scheme = value.find("://");
  const auto host = value.rfind('@');
  if (scheme == std::string_view::npos || host == std::string_view::npos || host < scheme) return {};
  return value.substr(scheme + 3, host - scheme - 3);
}

void pass_variables(View& view, Words patterns, const Env& caller) {
  for (const auto& [name, value] : caller) {
    if (matches_any(patterns, name) && credentials_in(value).empty()) view.env.emplace(name, value);
  }
}

fs::path variable_or(const Env& env, const std::string& name, const fs::path& fallback) {
  const std::string value = env_value(env, name);
  return value.starts_with('/') ? fs::path(split(value, ':').front()) : fallback;
}

/// Collects the read-only paths of the machine.
class Toolchains {
 public:
  Toolchains(fs::path home, fs::path checkout) : home_(std::move(home)), checkout_(std::move(checkout)) {}

  void show(const fs::path& given) {
    std::error_code absent;
    const fs::path real = fs::canonical(given, absent);
    if (absent || !given.is_absolute() || is_too_wide(real) || is_within(real, checkout_)) return;
    for (const fs::path& path : {expand_path(given.string(), "/"), real}) {
      if (!is_within(path, checkout_)) shown_.insert(path);
    }
  }

  /// Shows a folder of programs, the installation that it is part of, and those that its links lead to.
  void show_programs(const fs::path& given) {
    if (!given.is_absolute()) return;
    const fs::path folder = expand_path(given.string(), "/");
    if (!searched_.insert(folder).second) return;
    show(installation_of(folder).value_or(folder));
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
      if (!entry.is_symlink(absent) || entry.is_directory(absent)) continue;
      const fs::path next = (folder / fs::read_symlink(entry, absent)).lexically_normal();
      for (const fs::path& program : {next, fs::canonical(entry, absent)}) {
        if (is_within(program, "/usr") || is_within(program, "/etc")) continue;
        installation_of(program.parent_path()) ? show_programs(program.parent_path()) : show(program);
      }
    }
  }

  void add_to(View& view) const {
    fs::path last;
    for (const fs::path& path : shown_) {
      if (is_within(path, last)) continue;
      view.mounts.push_back({Access::read_only, last = path, {path}});
    }
    for (const fs::path& path : shown_) {
      for (const std::string_view name : split(kCredentialFiles, ' ')) {
        std::error_code absent;
        if (fs::is_regular_file(fs::symlink_status(path / name, absent))) {
          view.mounts.push_back({Access::hidden, path / name});
        }
      }
    }
  }

 private:
  bool is_too_wide(const fs::path& path) const {
    return is_within(home_ / ".local/share", path) || is_within(home_ / ".config", path) ||
           is_within(checkout_, path) || path == "/tmp";
  }

  /// The npm packages around a folder of programs, or the folder above a `bin` if that is a toolchain and not
  /// a home or somebody's project.
  std::optional<fs::path> installation_of(const fs::path& programs) const {
    constexpr std::string_view kPackages = "/node_modules/";
    if (const auto at = programs.native().find(kPackages); at != std::string::npos) {
      return programs.native().substr(0, at + kPackages.size() - 1);
    }
    fs::path above = programs.parent_path();
    if (!matches_any("bin sbin shims condabin", programs.filename().string()) || is_too_wide(above))
      return {};
    const bool manages_versions = holds_any(above, "shims Cellar");
    const bool has_libraries = holds_any(above, "lib libexec pkg/tool") && !holds_any(above, ".git");
    if (manages_versions || has_libraries) return above;
    return std::nullopt;
  }

  fs::path home_;
  fs::path checkout_;
  std::set<fs::path> shown_;
  std::set<fs::path> searched_;
};

/// The files of /etc that this user may read and others may not: for root, /etc/shadow and the like.
void hide_private_settings(View& view) {
  Folder("/etc").walk(".", [&view](const std::string& name, const struct stat& status) {
    const fs::path path = "/etc/" + name;
    const bool is_public = (status.st_mode & S_IROTH) != 0 && name != "environment";
    if (is_public && !S_ISDIR(status.st_mode)) return false;
    if (::access(path.c_str(), R_OK) != 0) return false;
    if (!is_public && !S_ISLNK(status.st_mode)) view.mounts.push_back({Access::hidden, path});
    return is_public && (status.st_mode & S_IRWXU) == S_IRWXU;
  });
}

void show_caches(View& view, const fs::path& home, const fs::path& checkout) {
  const fs::path cargo = variable_or(view.env, "CARGO_HOME", home / ".cargo");
  const fs::path gradle = variable_or(view.env, "GRADLE_USER_HOME", home / ".gradle");
  const fs::path go = variable_or(view.env, "GOPATH", home / "go");
  std::vector caches{
      cargo / "registry", cargo / "git",   gradle / "caches/modules-2",
      gradle / "wrapper", gradle / "jdks", variable_or(view.env, "GOMODCACHE", go / "pkg/mod")};
  for (const std::string_view name : split(kHomeCaches, ' ')) caches.push_back(home / name);
  std::error_code absent;
  for (const fs::path& cache : caches) {
    if (fs::is_directory(cache, absent)) view.mounts.push_back({Access::discarded, cache, {cache}, {}, true});
  }
  // These tools write lock files beside their caches.
  for (const fs::path& folder : {cargo, gradle, go}) {
    const bool is_writable =
        is_within(folder, home) || is_within(folder, checkout) || is_within(folder, "/tmp");
    if (!is_writable && fs::is_directory(folder, absent)) {
      view.mounts.insert(view.mounts.begin(), {Access::hidden, folder});
    }
  }
}

Service parse_service(const std::string& text) {
  const auto colon = text.rfind(':');
  Service service{colon == std::string::npos ? "localhost" : text.substr(0, colon)};
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data() + (colon + 1), end, service.port).ptr != end || service.port == 0) {
    fail(ErrorKind::invalid_params, "the service '{}' is not PORT, HOST:PORT or the path of a socket",
         one_line(text));
  }
  return service;
}

void grant_path(View& view, const std::string& text, const Env& caller, Access folder_access) {
  const fs::path path =
      expand_path(text.starts_with("~/") ? env_value(caller, "HOME") + text.substr(1) : text, "/");
  if (!(text.starts_with('/') || text.starts_with("~/")) || !fs::exists(path)) {
    fail(ErrorKind::invalid_params, "the granted path '{}' is not absolute, or does not exist",
         one_line(text));
  }
  view.mounts.push_back({fs::is_directory(path) ? folder_access : Access::read_only, path, {path}});
}

}  // namespace

bool is_within(const fs::path& path, const fs::path& folder) {
  const std::string& above = folder.native();
  const std::string& below = path.native();
  return !above.empty() && below.starts_with(above) &&
         (below.size() == above.size() || above.ends_with('/') || below[above.size()] == '/');
}

Env toolchain_env(const Env& env) {
  View view;
  for (const Words names : {kPortableVariables, kMachineVariables, kPathVariables})
    pass_variables(view, names, env);
  return view.env;
}

Env portable_env(const Env& env) {
  View view;
  pass_variables(view, kPortableVariables, env);
  return view.env;
}

View machine_view(const Env& caller, const fs::path& checkout, const std::vector<fs::path>& program_folders) {
  fs::path home = expand_path(variable_or(caller, "HOME", "/").string(), "/");
  if (home == "/") home = "/home/helix";
  View view{.env = toolchain_env(caller)};
  // Python would take bytecode for current after a same-size edit made within a second.
  view.env.insert({{"HOME", home},
                   {"PATH", "/usr/local/bin:/usr/bin:/bin"},
                   {"LANG", "C.UTF-8"},
                   {"TERM", "dumb"},
                   {"PAGER", "cat"},
                   {"GIT_PAGER", "cat"},
                   {"GIT_EDITOR", "true"},
                   {"GIT_TERMINAL_PROMPT", "0"},
                   {"PYTHONDONTWRITEBYTECODE", "1"}});

  Toolchains toolchains(home, checkout);
  for (const std::string_view folder : split(kSystemFolders, ' ')) toolchains.show(folder);
  for (const std::string_view name : split(kHomeToolchains, ' ')) toolchains.show(home / name);
  for (const std::string_view folder : split(view.env.at("PATH"), ':')) toolchains.show_programs(folder);
  for (const fs::path& folder : program_folders) toolchains.show_programs(folder);
  for (const auto& [name, value] : view.env) {
    if (!matches_any(kPathVariables, name)) continue;
    for (const std::string_view path : split(value, ':')) toolchains.show(path);
  }
  toolchains.show("/etc/resolv.conf");
  toolchains.add_to(view);
  hide_private_settings(view);
  show_caches(view, home, checkout);
  return view;
}

void apply_grants(View& view, const Grants& grants, const Env& caller) {
  for (const auto& [name, value] : caller) {
    const auto grants_it = [&name = name](const std::string& pattern) { return glob_match(pattern, name); };
    if (std::ranges::none_of(grants.env, grants_it)) continue;
    view.env[name] = value;
    const bool is_secret = matches_any("*key* *token* *secret* *pass* *credential*", to_lower(name));
    const std::string_view login = credentials_in(value);
    const std::string_view secret = is_secret ? value : login.substr(login.find(':') + 1);
    if (secret.size() >= kMinSecretBytes) view.secrets.emplace_back(secret);
  }
  for (const std::string& path : grants.mounts) grant_path(view, path, caller, Access::discarded);
  for (const std::string& service : grants.services) {
    // A socket cannot be reached through an overlay.
    service.find('/') != std::string::npos ? grant_path(view, service, caller, Access::read_only)
                                           : view.services.push_back(parse_service(service));
  }
}

void set_network(View& view, bool open, const Env& caller) {
  view.network = open;
  if (open) return pass_variables(view, kNetworkVariables, caller);
  view.env.insert({{"CARGO_NET_OFFLINE", "true"},
                   {"GOPROXY", "off"},
                   {"UV_OFFLINE", "1"},
                   {"UV_NO_SYNC", "1"},
                   {"PIP_RETRIES", "0"},
                   {"npm_config_offline", "true"}});
}

}  // namespace helix::workspace
