#include "workspace/validation/runners/javascript.hpp"

namespace helix::workspace::validation {
namespace {

constexpr std::string_view kArgumentHook = R"js(
if (new RegExp(launch.program).test(process.argv[1] || '') && !process.env.HELIX_RUNNER_STARTED) {
  process.env.HELIX_RUNNER_STARTED = '1';
  const report = `${launch.reports}/${process.pid}.json`;
  require('fs').writeFileSync(report, '');
  const given = process.argv.splice(2).filter((argument) => !new RegExp(launch.dropped).test(argument));
  process.argv.push(...given, ...launch.arguments.map((argument) => argument.replace(/REPORT$/, report)));
}
)js";

constexpr std::string_view kReporterPrelude = R"js(
const { openSync, writeSync } = require('fs');
const { relative } = require('path');
const { stringify } = JSON;
const log = openSync(`${launch.reports}/${process.pid}.jsonl`, 'a');
function report(file, titles, outcome, message = '') {
  const name = [file ? relative(process.cwd(), file) : [], titles].flat().join(' > ');
  const text = Buffer.from(String(message).slice(0, 8000)).toString();
  writeSync(log, stringify({ name, outcome, file, message: text }) + '\n');
}
)js";

// It uses whichever `expect` and `assert` the file has. A missing one throws, as a working one does.
constexpr std::string_view kJavaScriptCanary =
    "() => { for (const check of [() => expect(1).toBe(2), () => expect([1]).toEqual([2]), "
    "() => expect([1]).toStrictEqual([2]), () => expect(1).to.equal(2), () => assert.ok(false), "
    "() => assert.equal(1, 2), () => assert.strictEqual(1, 2), () => assert.deepEqual([1], [2]), "
    "() => assert.deepStrictEqual([1], [2])]) { try { check(); } catch (error) { continue; } return; } "
    "throw new Error('this test is meant to fail'); }";

}  // namespace

std::optional<std::string> JavaScriptRunner::discover(const Place& place) const {
  const JsonDoc package = place.tree.read_json(path_in(place.folder, "package.json"));
  if (!package["devDependencies"][name()].exists() && !package["dependencies"][name()].exists()) return {};
  return fmt::format("npx --no {}", name());
}

bool JavaScriptRunner::recognises(std::string_view words) const {
  return contains_any(words, {fmt::format(" {} ", name()), fmt::format(" {}.js ", name())});
}

std::optional<Canary> JavaScriptRunner::canary(const TestResult& test, const std::string& token,
                                               const Place& /*place*/, const Reader& read) const {
  if (!matches_any(test.file, {"*.[jt]s", "*.[cm][jt]s", "*.[jt]sx"})) return {};
  return Canary{test.file, fmt::format("{}\n// @ts-ignore\n;{} // eslint-disable-line\n", read(test.file),
                                       declare_test(token, std::string(kJavaScriptCanary)))};
}

void JavaScriptRunner::add_node_options(Launch& launch, const std::string& options) {
  launch.prepend("NODE_OPTIONS", options, ' ');
  launch.intercept("node", fmt::format(R"sh(options={}
[[ $NODE_OPTIONS == *"$options"* ]] || export NODE_OPTIONS="$options $NODE_OPTIONS"
node=$(command -v node) || {{ echo "node: command not found" >&2; exit 127; }}
PATH=$intercepted exec "$node" "$@"
)sh",
                                       shell_quote(options)));
}

void JavaScriptRunner::add_arguments(Launch& launch, std::string_view program, std::string_view dropped,
                                     const std::vector<std::string>& arguments) {
  const Json settings = json_object("program", program, "dropped", dropped, "arguments", arguments, "reports",
                                    launch.reports_folder);
  launch.inputs["hook.cjs"] = fmt::format("const launch = {};{}", settings.text(), kArgumentHook);
  add_node_options(launch, "--require " + to_json(launch.inputs_folder + "/hook.cjs").text());
}

std::string JavaScriptRunner::add_reporter(Launch& launch, std::string_view source) {
  launch.inputs["reporter.cjs"] =
      fmt::format("const launch = {};{}{}",
                  json_object("reports", launch.reports_folder, "only", launch.selectors()).text(),
                  kReporterPrelude, source);
  return launch.inputs_folder + "/reporter.cjs";
}

}  // namespace helix::workspace::validation
