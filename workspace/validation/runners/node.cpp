#include "workspace/validation/runners/javascript.hpp"

namespace helix::workspace::validation {
namespace {

constexpr std::string_view kNodeReporter = R"js(
module.exports = async function* (events) {
  const titles = [];
  const printed = {};
  for await (const { type, data } of events) {
    if (type === 'test:stderr') printed[data.file] = ((printed[data.file] || '') + data.message).slice(-4000);
    if (type === 'test:start') titles.splice(data.nesting, Infinity, data.name);
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const file = data.file && data.file.replace(/^file:\/\/.*/, require('url').fileURLToPath);
    const path = [...titles.slice(0, data.nesting), data.name];
    const { error, type: kind } = data.details;
    const cause = error && ((error.cause && error.cause.stack) || error.cause || error.message);
    if (error) yield `failed: ${path.join(' > ')}\n`;
    if (data.nesting === 0 && file === require('path').resolve(data.name)) {
      // A file is reported only if it holds no tests, or fails outside them.
      report(file, [], error ? 'unloadable' : 'passed', printed[data.file] || cause);
    } else if (kind === 'suite') {
      if (error && error.failureType !== 'subtestsFailed') report(file, path, 'unloadable', cause);
    } else {
      report(file, path, data.skip || data.todo ? 'skipped' : error ? 'failed' : 'passed', cause);
    }
  }
};
)js";

class NodeTest : public JavaScriptRunner {
 public:
  std::string_view name() const override { return "node"; }

  std::optional<std::string> discover(const Place& place) const override {
    if (!place.is_project && !place.has("package.json")) return {};
    for (const std::string& path : place.find({"*.js", "*.[cm]js"})) {
      if (contains(path, "test") && contains(place.read(path), "node:test")) return "node --test";
    }
    return {};
  }

  bool recognises(std::string_view words) const override {
    return contains_any(words, {" node ", " tsx "}) && contains(words, " --test ");
  }

  void prepare(Launch& launch) const override {
    // Node.js wants a destination for each reporter, once there are two.
    launch.env["HELIX_REPORTER"] = add_reporter(launch, kNodeReporter);
    launch.intercept("node", R"sh(node=$(command -v node) || { echo "node: command not found" >&2; exit 127; }
if [[ " $* " == *" --test "* ]]; then
  options=("--test-reporter=$HELIX_REPORTER" --test-reporter-destination=stdout)
  [[ $* != *--test-reporter* || $* == *--test-reporter-destination* ]] || options+=("${options[1]}")
  export NODE_OPTIONS="${options[*]} $NODE_OPTIONS"
  unset HELIX_REPORTER
  exec "$node" "$@"
fi
PATH=$intercepted exec "$node" "$@"
)sh");
  }

  Tests read(const Reports& reports) const override { return read_result_lines(reports); }

 private:
  std::string declare_test(const std::string& title, const std::string& body) const override {
    return fmt::format("import('node:test').then((module) => module.test('{}', {}));", title, body);
  }
};

}  // namespace

const TestRunner& node_runner() {
  static const NodeTest runner;
  return runner;
}

}  // namespace helix::workspace::validation
