#include "workspace/validation/discovery.hpp"

#include <algorithm>

#include "workspace/validation/strings.hpp"

namespace helix::workspace::validation {
namespace {

using Paths = std::set<std::string>;

enum class Interpreter { none, shell, python, javascript, other };

Interpreter interpreter_of(std::string_view program) {
  if (is_any(program, {"sh", "bash", "dash", "zsh"})) return Interpreter::shell;
  if (matches_any(program, {"python", "python[0-9]*", "pypy*", "coverage"})) return Interpreter::python;
  if (is_any(program, {"node", "nodejs", "tsx", "ts-node", "deno", "bun"})) return Interpreter::javascript;
  return is_any(program, {"ruby", "perl", "php", "lua"}) ? Interpreter::other : Interpreter::none;
}

/// The quoted text with which `rest` starts, or else its first line.
std::string_view first_argument(std::string_view rest) {
  rest = trim(rest);
  if (!starts_with_any(rest, {"'", "\""})) return before(rest, "\n");
  std::size_t end = 1;
  while (end < rest.size() && (rest[end] != rest.front() || rest[end - 1] == '\\')) ++end;
  return rest.substr(1, end - 1);
}

class EntryFinder {
 public:
  EntryFinder(const CommitTree& tree, const std::string& folder, const SimpleCommand& command)
      : tree_(tree), folder_(folder), command_(command) {}

  EntryPoints find() {
    bool may_be_file = true;
    for (; at_ < command_.words.size(); ++at_) {
      if (may_be_file && add_file(word(), found_.run)) break;
      const std::string program = to_lower(file_name(word()));
      if (const Interpreter language = interpreter_of(program); language != Interpreter::none) {
        if (read_interpreter(language)) break;
      } else if (is_any(program, {"go", "cargo"}) && word(1) == "run") {
        read_compiled(program == "go");
      } else if (program == "pytest") {
        read_test_files();
      }
      // A file that is sourced is not started: that is how a shell test loads the code that it tests.
      may_be_file = is_any(program, {"run", "exec", "nice", "timeout", "xvfb-run"}) ||
                    (may_be_file && matches_any(word(), {"-*", "[0-9]*"}));
      // `run` starts a file only for these; for a linter, it is followed by what to look at.
      if (program == "run")
        may_be_file = at_ > 0 && is_any(command_.words[at_ - 1], {"uv", "poetry", "pipenv", "pdm", "hatch"});
    }
    return std::move(found_);
  }

 private:
  std::string word(std::size_t ahead = 0) const {
    return at_ + ahead < command_.words.size() ? command_.words[at_ + ahead] : "";
  }
  bool has_any(const Paths& paths) const {
    return std::ranges::any_of(paths, [&](const std::string& path) { return tree_.has(path); });
  }
  bool add_file(const std::string& name, Paths& into) const {
    const std::string path = path_in(folder_, name);
    if (tree_.has(path)) into.insert(path);
    return tree_.has(path);
  }

  /// Reads on to what the interpreter runs. False if that is another command, which comes next.
  bool read_interpreter(Interpreter language) {
    const bool is_python = language == Interpreter::python;
    while (++at_ < command_.words.size()) {
      const std::string option = word();
      if (option.starts_with("<<")) {
        const std::string marker = option == "<<" ? word(1) : std::string(last_word(option));
        add_inline(language, before(after(command_.rests[at_], "\n"), '\n' + marker));
        return true;
      }
      if (language == Interpreter::shell && matches_any(option, {"-c", "-[a-z]c", "-[a-z][a-z]c"}))
        return add_file(word(1), found_.run);
      if (is_python ? matches_any(option, {"-c", "-[BEIOSbsu]c"})
                    : language != Interpreter::shell && is_any(option, {"-e", "-p", "--eval", "--print"})) {
        add_inline(language, first_argument(command_.rests[at_]));
        return true;
      }
      if (is_python && matches_any(option, {"-m*", "-[BEIOSbsu]m*"})) {
        if (option.find('m') + 1 == option.size()) ++at_;
        if (read_module(word() == option ? std::string(after(option, "m")) : word())) return true;
      } else if (language == Interpreter::shell ? option == "-n" : is_any(option, {"-c", "--check", "-l"})) {
        return true;  // only the syntax is checked
      } else if (is_any(option, {"-r", "--require", "--import", "--loader"})) {
        add_script(language, word(1), found_.loaded);
        ++at_;
      } else if (is_python ? is_any(option, {"-W", "-X", "-o", "--source"})
                           : matches_any(option, {"-I", "-o", "-[eu]o", "-euo"})) {
        ++at_;
      } else if (!option.starts_with('-') && option != "<") {
        if (add_script(language, option.substr(option.starts_with('<')), found_.run) || option != "run")
          return true;
      }
    }
    return true;
  }

  /// False for a module that goes on to run what follows it.
  bool read_module(const std::string& name) {
    if (is_any(name, {"coverage", "cProfile", "profile", "pdb", "trace"})) return false;
    if (name == "pytest") {
      read_test_files();
    } else if (name == "unittest") {
      for (std::size_t ahead = 1; !is_any(word(ahead), {"", "discover", "-k"}); ++ahead) {
        if (!add_file(word(ahead), found_.loaded)) add_import(word(ahead), found_.loaded);
      }
    } else {
      add_import(name, found_.loaded);
      for (const std::string& stem : module_stems(name))
        found_.run.insert({stem + ".py", stem + "/__main__.py"});
    }
    return true;
  }

  void read_test_files() {
    for (std::size_t ahead = 1; !word(ahead).empty(); ++ahead)
      add_file(std::string(before(word(ahead), "::")), found_.loaded);
  }

  void read_compiled(bool is_go) {
    for (std::size_t ahead = 2; !is_any(word(ahead), {"", "--"}); ++ahead) {
      if (is_go && !word(ahead).starts_with('-')) {
        const std::string package = path_in(folder_, word(ahead));
        add_file(word(ahead), found_.loaded);
        for (const std::string& path : tree_.under(package)) {
          if (folder_of(path) == package && path.ends_with(".go")) found_.loaded.insert(path);
        }
        return;
      }
      if (!is_any(word(ahead), {"--bin", "--example"})) continue;
      const std::string stem = (word(ahead) == "--bin" ? "src/bin/" : "examples/") + word(ahead + 1);
      for (const char* ending : {".rs", "/main.rs"}) add_file(stem + ending, found_.loaded);
    }
  }

  /// Where a Python module may lie, without an ending: here, or else on some search path such as `src`.
  Paths module_stems(const std::string& name) const {
    const std::string relative = replace_all(name, ".", "/");
    if (relative.empty() || relative.starts_with('/')) return {};
    Paths stems{path_in(folder_, relative)};
    for (const char* ending : {".py", "/__main__.py", "/__init__.py"}) {
      if (tree_.has(path_in(folder_, relative + ending))) return {path_in(folder_, relative)};
      const std::string tail = '/' + relative + ending;
      for (const std::string& path : tree_.paths()) {
        if (!path.ends_with(tail)) continue;
        const std::string root = path.substr(0, path.size() - tail.size());
        if (!tree_.has(root + "/__init__.py")) stems.insert(path_in(root, relative));
      }
    }
    return stems;
  }

  /// A Python module, and the packages around it.
  void add_import(std::string name, Paths& into) const {
    for (; !name.empty(); name.resize(contains(name, ".") ? name.rfind('.') : 0)) {
      for (const std::string& stem : module_stems(name)) into.insert({stem + ".py", stem + "/__init__.py"});
    }
  }

  bool add_script(Interpreter language, const std::string& name, Paths& into) const {
    if (add_file(name, into)) return true;
    const std::string path = path_in(folder_, name);
    Paths choices{path};
    if (language == Interpreter::python) choices.insert(path_in(path, "__main__.py"));
    if (language == Interpreter::other) choices.insert({path + ".rb", path + ".pm", path + ".lua"});
    if (language == Interpreter::javascript) {
      const JsonDoc package = tree_.read_json(path_in(path, "package.json"));
      const std::string main = path_in(path, package["main"].view());
      for (const char* ending : {"", ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".tsx"}) {
        for (const std::string& stem : {path, main, path_in(main, "index")}) choices.insert(stem + ending);
      }
    }
    if (!has_any(choices)) return false;
    into.merge(choices);
    return true;
  }

  void add_inline(Interpreter language, std::string_view code) {
    Paths& into = contains_any(code, {"assert", "==", "!="}) ? found_.probed : found_.loaded;
    std::string names(code);
    std::ranges::replace_if(
        names,
        [](char c) {
          return !is_word_character(c) && !contains("./-", {&c, 1});
        },
        ' ');
    std::string package;
    std::string previous;
    for (const std::string_view each : split(names, ' ')) {
      if (each.empty()) continue;
      const std::string name(each);
      if (language != Interpreter::python) {
        if (matches_any(previous, {"require*", "import", "from", "load", "do", "dofile"}))
          add_script(language, name, into);
      } else if (!add_file(name, into)) {
        if (previous == "from") package = name + '.';
        add_import(name, into);
        if (!package.empty()) add_import(package + name, into);
      }
      previous = name;
    }
  }

  const CommitTree& tree_;
  const std::string& folder_;
  const SimpleCommand& command_;
  std::size_t at_ = 0;
  EntryPoints found_;
};

}  // namespace

EntryPoints entry_points(const CommitTree& tree, const std::string& folder, const SimpleCommand& command) {
  return EntryFinder(tree, folder, command).find();
}

}  // namespace helix::workspace::validation
