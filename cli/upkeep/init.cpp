#include "cli/commands.hpp"
#include "clients/models/catalog.hpp"
#include "protocol/strategy.hpp"
#include "workspace/process/process.hpp"

namespace helix::cli {
namespace {

constexpr std::string_view kLocalModelExample = R"(
# Any server that speaks OpenAI's Chat Completions can be the model:
# [providers.local]
# kind = "openai_compat"
# base_url = "http://127.0.0.1:8080/v1"
# model = "qwen3"
)";

constexpr std::string_view kClosingExamples = R"(
# [mission]
# budget_usd = 5

# What one repository's commands may use beyond the default sandbox:
# [repos."~/src/shop"]
# files = [".env"]
# services = ["5432"]
# network = "setup"
)";

/// What this machine offers, and the configuration that uses all of it.
struct Offer {
  std::vector<std::string> providers;
  std::vector<std::string> presets;
  std::string toml =
      "# Written by `helix init`. Keys stay in the environment. `helix doctor` tries all of this.\n";
  std::string findings;

  void add_provider(const std::string& name, const ProviderSpec& spec) {
    providers.push_back(name);
    findings += fmt::format("Found {}.\n", spec.api_key_env);
    // A JSON string is a TOML string too.
    toml +=
        fmt::format("\n[providers.{}]\nkind = {}\nmodel = {}\napi_key_env = {}\n", name,
                    to_json(spec.kind).text(), to_json(spec.model).text(), to_json(spec.api_key_env).text());
    if (!spec.base_url.empty()) toml += fmt::format("base_url = {}\n", to_json(spec.base_url).text());
  }

  void add_preset(std::string_view name, const fs::path& program) {
    presets.emplace_back(name);
    findings += fmt::format("Found {}, at {}.\n", name, program.string());
    toml += fmt::format("\n[strategies.{0}-cli]\npreset = \"{0}\"\n", name);
  }

  /// Naming any strategy replaces the default ones, so each provider then needs its own.
  void add_model_strategies() {
    for (const std::string& provider : providers) {
      toml += fmt::format("\n[strategies.{0}]\nprovider = \"{0}\"\napproach = \"safe\"\n", provider);
    }
  }
};

Offer survey_machine(const workspace::Env& env) {
  Offer offer;
  for (const auto& [name, spec] : clients::providers_from_environment(env)) offer.add_provider(name, spec);
  if (offer.providers.empty()) offer.toml += kLocalModelExample;
  for (const std::string_view name : enum_names(Preset{})) {
    if (const auto program = workspace::find_on_path(name, env)) offer.add_preset(name, *program);
  }
  if (!offer.presets.empty() || offer.providers.size() > 1) offer.add_model_strategies();
  offer.toml += kClosingExamples;
  if (offer.findings.empty()) {
    offer.findings =
        "Found no ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, and no coding CLI. With no model, a "
        "mission can "
        "only search for a small edit that makes failing tests pass.\n";
  }
  return offer;
}

int initialise(const Invocation& invocation) {
  const fs::path file = invocation.has("--config")
                            ? expand_path(invocation.text("--config"), fs::current_path())
                            : invocation.config_file();
  const Offer offer = survey_machine(workspace::current_env());
  const bool is_new = !fs::exists(fs::symlink_status(file));
  if (is_new) write_file_durably(file, offer.toml);
  invocation.print(
      json_object("file", file.string(), "written", is_new, "providers", offer.providers, "presets",
                  offer.presets, "toml", offer.toml),
      offer.findings +
          (is_new ? fmt::format("Wrote {}. Next, run `helix doctor` in a repository.", file.string())
                  : fmt::format("{} exists, and is left as it is. A new one would hold:\n\n{}", file.string(),
                                offer.toml)));
  return 0;
}

}  // namespace

Subcommand init_command() {
  return {"init", "Find keys and coding CLIs, and write a first configuration", {}, initialise, "helix init"};
}

}  // namespace helix::cli
