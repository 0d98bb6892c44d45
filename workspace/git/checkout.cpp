#include "workspace/git/checkout.hpp"

#include <fmt/format.h>

#include <array>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::workspace {
namespace {

constexpr ProcessLimits kGitLimits{.timeout = std::chrono::hours(1), .output_bytes = std::size_t{1} << 30};

/// Variables that would point git at another repository, as they do inside a hook.
constexpr std::array kRepositoryVariables{"GIT_DIR",        "GIT_WORK_TREE",        "GIT_INDEX_FILE",
                                          "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"};

/// Text without the `user:password@` of any web address in it.
std::string without_credentials(std::string text) {
  for (auto at = text.find("://"); at != std::string::npos; at = text.find("://", at + 1)) {
    const auto host = text.rfind('@', text.find_first_of("/ \n", at + 3));
    const bool is_ssh = std::string_view(text).substr(0, at).ends_with("ssh");
    if (host != std::string::npos && host > at && !is_ssh) text.erase(at + 3, host - at - 2);
  }
  return text;
}

std::string complaint_of(const ProcessResult& result) {
  if (result.ending == Ending::timed_out) return "it took too long";
  std::string text;
  for (const std::string_view line : split(result.errors, '\n')) {
    if (!line.starts_with("hint:") && !trim(line).empty()) text += fmt::format("{} ", trim(line));
  }
  return one_line(without_credentials(text), 400);
}

}  // namespace

Checkout::Checkout(const fs::path& folder, Env env) : env_(std::move(env)) {
  const std::string name = one_line(folder.string());
  if (!fs::is_directory(folder)) fail(ErrorKind::invalid_params, "{} is not a folder", name);
  for (const char* variable : kRepositoryVariables) env_.erase(variable);
  env_["LC_ALL"] = "C";
  env_["GIT_TERMINAL_PROMPT"] = "0";
  env_["GIT_OPTIONAL_LOCKS"] = "0";
  env_["GIT_NO_REPLACE_OBJECTS"] = "1";
  env_["GCM_INTERACTIVE"] = "never";
  env_["SSH_ASKPASS_REQUIRE"] = "never";

  const fs::path given = root_ = fs::canonical(folder);
  const ProcessResult found =
      run_git({"rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"}, {});
  if (found.errors.find("not a git repository") != std::string::npos) {
    fail(ErrorKind::invalid_params, "{} is not a git repository, nor inside one", name);
  }
  if (!found.ok())
    fail(ErrorKind::invalid_params, "{} is not a usable git checkout: {}", name, complaint_of(found));
  const auto lines = split(found.output, '\n');
  if (lines.size() < 2) fail(ErrorKind::internal, "git did not say where the repository of {} is", name);
  root_ = fs::canonical(lines[0]);
  git_dir_ = lines[1];
  if (given != root_) subfolder_ = given.lexically_relative(root_);

  const std::string head = ask({"rev-parse", "--verify", "--quiet", "HEAD"});
  if (head.empty())
    fail(ErrorKind::invalid_params, "the repository {} has no commits yet; make one first", name);
  if (head.size() != 40)
    fail(ErrorKind::invalid_params, "{} uses SHA-256 object ids, which libgit2 cannot read", name);
}

ProcessResult Checkout::run_git(const std::vector<std::string>& arguments, const Call& call) const {
  Program program{.argv = {"git"}, .env = call.env, .cwd = root_};
  program.env.insert(env_.begin(), env_.end());
  // None of the user's hooks or daemons may start, and nothing may be tidied in their repository.
  for (const char* setting : {"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false",
                              "core.safecrlf=false", "gc.auto=0", "maintenance.auto=false"}) {
    program.argv.insert(program.argv.end(), {"-c", setting});
  }
  program.argv.insert(program.argv.end(), arguments.begin(), arguments.end());
  ProcessResult result =
      run_process(program, {.limits = kGitLimits, .input = call.input, .separate_errors = true}, call.stop);
  check_stop(call.stop);
  return result;
}

std::string Checkout::git(const std::vector<std::string>& arguments, const Call& call) const {
  ProcessResult result = run_git(arguments, call);
  if (!result.ok()) fail(ErrorKind::internal, "git failed in {}: {}", root_.string(), complaint_of(result));
  return std::move(result.output);
}

std::vector<std::string> Checkout::list(const std::vector<std::string>& arguments, const Call& call) const {
  const std::string output = git(arguments, call);
  const auto items = split(output, '\0');
  return {items.begin(), items.end() - 1};
}

std::string Checkout::ask(const std::vector<std::string>& arguments) const {
  const ProcessResult result = run_git(arguments, {});
  return result.ok() ? std::string(trim(split(result.output, '\n').front())) : "";
}

std::string Checkout::resolve(const std::string& revision) const {
  std::string id = ask({"rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}"});
  if (id.empty() || id.starts_with('^')) {
    fail(ErrorKind::invalid_params, "'{}' names no commit in {}", one_line(revision), root_.string());
  }
  return id;
}

std::string Checkout::branch_of(const std::string& revision) const {
  constexpr std::string_view kLocal = "refs/heads/";
  constexpr std::string_view kRemote = "refs/remotes/";
  const std::string ref =
      ask({"rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision});
  if (ref.starts_with(kRemote)) return ref.substr(ref.find('/', kRemote.size()) + 1);
  if (!ref.starts_with(kLocal)) return "";
  const std::string local = ref.substr(kLocal.size());
  const std::string upstream = config("branch." + local + ".merge");
  return upstream.starts_with(kLocal) ? upstream.substr(kLocal.size()) : local;
}

std::string Checkout::remote() const {
  std::string name = config("branch." + ask({"branch", "--show-current"}) + ".remote");
  if (!name.empty() && name != ".") return name;
  return config("remote.origin.url").empty() ? ask({"remote"}) : "origin";
}

std::string Checkout::remote_url() const {
  return without_credentials(config("remote." + remote() + ".url"));
}

std::string Checkout::config(const std::string& key) const { return ask({"config", "--get", "--", key}); }

std::vector<std::string> Checkout::untracked(const std::stop_token& stop) const {
  return list({"ls-files", "-z", "--others", "--directory"}, {.stop = stop});
}

std::vector<std::string> Checkout::submodules() const {
  std::vector<std::string> paths;
  for (const std::string& line : list({"ls-files", "-z", "--stage"})) {
    if (!line.starts_with("160000")) continue;
    std::string path = line.substr(line.find('\t') + 1);
    if (fs::exists(root_ / path / ".git")) paths.push_back(std::move(path));
  }
  return paths;
}

}  // namespace helix::workspace
