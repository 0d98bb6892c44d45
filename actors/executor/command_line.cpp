#include "actors/executor/command_line.hpp"

#include "clients/models/catalog.hpp"
#include "protocol/base/text.hpp"
#include "workspace/process/process.hpp"

namespace helix::actors {
namespace {

constexpr double kPresetCostUsd = 0.5;

/// Adds what one JSON value of a report says was spent.
using CostReader = std::optional<double> (*)(JsonView value, const StrategySpec& strategy);

std::optional<double> dollars(JsonView value) {
  return value.is_number() && value.number() >= 0 ? std::optional(value.number()) : std::nullopt;
}

/// For programs that count tokens and not money. `input` includes `cached`.
double at_list_price(ProviderKind kind, std::string_view model, std::int64_t input, std::int64_t cached,
                     std::int64_t output) {
  const Price price =
      clients::traits_of(clients::with_defaults({.kind = kind, .model = std::string(model)})).price;
  return std::max(0.0, clients::cost_of({input - cached, cached, 0, output}, price));
}

std::optional<double> codex_cost(JsonView line, const StrategySpec& strategy) {
  if (line["type"].view() != "turn.completed") return std::nullopt;
  const JsonView usage = line["usage"];
  return at_list_price(ProviderKind::openai, strategy.model.value_or(""), usage["input_tokens"].integer(),
                       usage["cached_input_tokens"].integer(), usage["output_tokens"].integer());
}

std::optional<double> gemini_cost(JsonView report, const StrategySpec& /*strategy*/) {
  std::optional<double> sum;
  for (const auto& [model, stats] : report["stats"]["models"].members()) {
    const JsonView tokens = stats["tokens"];
    sum = sum.value_or(0) + at_list_price(ProviderKind::gemini, model, tokens["prompt"].integer(),
                                          tokens["cached"].integer(),
                                          tokens["candidates"].integer() + tokens["thoughts"].integer());
  }
  return sum;
}

/// mini says 0 for calls that it could not price, which does not make them free.
std::optional<double> mini_cost(JsonView run, const StrategySpec& /*strategy*/) {
  const std::optional<double> cost = dollars(run["info"]["model_stats"]["instance_cost"]);
  return cost == 0.0 ? std::nullopt : cost;
}

struct Recipe {
  std::string_view invocation;  ///< to which `--model` and the strategy's `args` are added
  bool reports_on_stdout = false;
  std::string_view afterwards;
  std::string_view variables;  ///< separated by spaces, like `logins`
  std::string_view logins;
  CostReader cost = nullptr;
};

constexpr std::string_view kAnyVendor =
    "ANTHROPIC_API_KEY ANTHROPIC_BASE_URL OPENAI_API_KEY OPENAI_BASE_URL OPENAI_API_BASE GEMINI_API_KEY "
    "OPENROUTER_API_KEY DEEPSEEK_API_KEY AIDER_* MSWEA_* LITELLM_*";

/// In the order of `Preset`.
constexpr std::array<Recipe, 5> kRecipes{{
    {.invocation = R"(claude -p "$HELIX_PROMPT" --output-format json --allowedTools Bash )"
                   R"(--permission-mode acceptEdits --max-budget-usd "$HELIX_BUDGET_USD")",
     .reports_on_stdout = true,
     .variables = "ANTHROPIC_* CLAUDE_CODE_OAUTH_TOKEN",
     .logins = "~/.claude/.credentials.json",
     .cost = [](JsonView report, const StrategySpec&) { return dollars(report["total_cost_usd"]); }},
    {.invocation =
         R"(codex exec "$HELIX_PROMPT" --json --ephemeral --skip-git-repo-check --sandbox workspace-write)",
     .reports_on_stdout = true,
     .variables = "CODEX_API_KEY OPENAI_API_KEY OPENAI_BASE_URL",
     .logins = "~/.codex/auth.json",
     .cost = codex_cost},
    {.invocation = R"(gemini -p "$HELIX_PROMPT" --output-format json --approval-mode yolo --skip-trust)",
     .reports_on_stdout = true,
     .variables = "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_CLOUD_PROJECT GOOGLE_GEMINI_BASE_URL",
     .logins = "~/.gemini/oauth_creds.json ~/.gemini/settings.json",
     .cost = gemini_cost},
    {.invocation = R"(aider --message "$HELIX_PROMPT" --yes-always --no-auto-commits --no-dirty-commits )"
                   R"(--no-gitignore --no-check-update --analytics-log "$HELIX_COST_FILE")",
     .afterwards =
         R"sh(cd "$(git rev-parse --show-toplevel)" && rm -rf .aider.*.history* .aider.tags.cache*)sh",
     .variables = kAnyVendor,
     .logins = "~/.aider.conf.yml",
     .cost = [](JsonView line, const StrategySpec&) { return dollars(line["properties"]["cost"]); }},
    {.invocation = R"(MSWEA_CONFIGURED=true MSWEA_COST_TRACKING=ignore_errors mini -t "$HELIX_PROMPT" -y )"
                   R"(--exit-immediately -l "$HELIX_BUDGET_USD" -o "$HELIX_COST_FILE")",
     .variables = kAnyVendor,
     .logins = "~/.config/mini-swe-agent/.env",
     .cost = mini_cost},
}};

const Recipe& recipe_of(Preset preset) { return kRecipes.at(static_cast<std::size_t>(preset)); }

std::string quoted_words(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += ' ' + workspace::shell_quote(word);
  return text;
}

/// The report as one value, or else those of its lines that are JSON.
std::vector<JsonDoc> values_of(std::string_view report) {
  if (auto whole = try_result([&] { return JsonDoc::parse(report); }); whole.ok()) return {whole.value()};
  std::vector<JsonDoc> values;
  for (const std::string_view line : split(report, '\n')) {
    if (auto value = try_result([&] { return JsonDoc::parse(line); }); value.ok())
      values.push_back(value.value());
  }
  return values;
}

}  // namespace

std::string program_of(const StrategySpec& strategy) {
  return strategy.preset ? std::string(name_of(*strategy.preset)) : strategy.command.front();
}

std::string script_of(const StrategySpec& strategy) {
  if (!strategy.preset) return "exec" + quoted_words(strategy.command);
  const Recipe& recipe = recipe_of(*strategy.preset);
  return fmt::format("{}{}{}{}\nstatus=$?\n{}\nexit $status\n", recipe.invocation,
                     strategy.model ? quoted_words({"--model", *strategy.model}) : "",
                     quoted_words(strategy.args), recipe.reports_on_stdout ? R"( > "$HELIX_COST_FILE")" : "",
                     recipe.reports_on_stdout ? R"(tail -c 1500 "$HELIX_COST_FILE")" : recipe.afterwards);
}

Grants grants_of(const StrategySpec& strategy) {
  Grants grants = static_cast<const Grants&>(strategy);
  if (!strategy.preset) return grants;
  const Recipe& recipe = recipe_of(*strategy.preset);
  grants.network = Network::always;
  for (const std::string_view name : split(recipe.variables, ' ')) grants.env.emplace_back(name);
  for (const std::string_view login : split(recipe.logins, ' ')) {
    std::error_code absent;
    if (fs::exists(expand_path(login, "/"), absent)) grants.mounts.emplace_back(login);
  }
  return grants;
}

std::optional<double> expected_cost(const StrategySpec& strategy) {
  return strategy.preset ? strategy.cost_usd.value_or(kPresetCostUsd) : strategy.cost_usd;
}

std::optional<double> reported_cost(const StrategySpec& strategy, std::string_view report) {
  std::optional<double> sum;
  for (const JsonDoc& value : values_of(report)) {
    const auto cost = strategy.preset ? recipe_of(*strategy.preset).cost(value, strategy) : dollars(value);
    if (cost) sum = sum.value_or(0) + *cost;
  }
  return sum;
}

}  // namespace helix::actors
