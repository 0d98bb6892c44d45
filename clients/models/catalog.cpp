#include "clients/models/catalog.hpp"

#include <algorithm>

#include "clients/http/address.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

struct Vendor {
  ProviderKind kind;
  const char* key_variable;
  const char* url_variable;
  const char* base_url;
  const char* model;
};

constexpr Vendor kVendors[] = {
    {ProviderKind::anthropic, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com",
     "claude-sonnet-5-5"},
    {ProviderKind::openai, "OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1", "gpt-5.6-terra"},
    {ProviderKind::gemini, "GEMINI_API_KEY", "GEMINI_BASE_URL",
     "https://generativelanguage.googleapis.com/v1beta/openai", "gemini-flash-latest"},
};

struct Listing {
  std::string_view model;
  Price price;
  /// Short of the model's limit where a longer prompt would be billed at a higher rate.
  std::int64_t context_tokens;
  std::int64_t max_output_tokens = 16'384;
};

// List prices of January 2027, from the table in LiteLLM 1.115.
constexpr Listing kListings[] = {
    {"claude-fable-5", {10, 50, 1, 12.5}, 200'000},
    {"claude-fable-5-1", {10, 50, 0.25, 12.5}, 200'000},
    {"claude-opus-5-5", {4, 20, 0.2, 5}, 200'000},
    {"claude-opus-5", {5, 25, 0.5, 6.25}, 200'000},
    {"claude-opus-4-8", {5, 25, 0.5, 6.25}, 200'000},
    {"claude-opus-4-7", {5, 25, 0.5, 6.25}, 200'000},
    {"claude-opus-4-6", {5, 25, 0.5, 6.25}, 200'000},
    {"claude-sonnet-5-5", {2, 10, 0.1, 2.5}, 200'000},
    {"claude-sonnet-5", {2, 10, 0.2, 2.5}, 200'000},
    {"claude-sonnet-4-6", {3, 15, 0.3, 3.75}, 200'000},
    {"claude-sonnet-4-5", {3, 15, 0.3, 3.75}, 200'000},
    {"claude-haiku-5-5", {0.1, 0.5, 0.01, 0.125}, 100'000},
    {"claude-haiku-4-5", {1, 5, 0.1, 1.25}, 200'000},
    {"gpt-6-astra", {10, 50, 1, 12.5}, 272'000},
    {"gpt-6-sol", {2, 10, 0.2, 2.5}, 272'000},
    {"gpt-6-luna", {0.1, 0.5, 0.01, 0.125}, 272'000},
    {"gpt-5.6", {5, 30, 0.5, 6.25}, 272'000},
    {"gpt-5.6-sol", {5, 30, 0.5, 6.25}, 272'000},
    {"gpt-5.6-terra", {2, 12, 0.2, 2.5}, 272'000},
    {"gpt-5.6-luna", {0.2, 1.2, 0.02, 0.25}, 272'000},
    {"gpt-5.5", {5, 30, 0.5}, 272'000},
    {"gpt-5.4", {2.5, 15, 0.25}, 272'000},
    {"gpt-5.4-mini", {0.75, 4.5, 0.075}, 272'000},
    {"gpt-4o", {2.5, 10, 1.25}, 128'000},
    {"gpt-4o-mini", {0.15, 0.6, 0.075}, 128'000},
    {"gemini-pro-latest", {2, 12, 0.2}, 200'000},
    {"gemini-3.1-pro-preview", {2, 12, 0.2}, 200'000},
    {"gemini-flash-latest", {0.75, 3.75, 0.075}, 200'000},
    {"gemini-3.8-flash", {0.75, 3.75, 0.075}, 200'000},
    {"gemini-flash-lite-latest", {0.3, 2.5, 0.03}, 200'000},
};
constexpr Listing kUnlistedHosted{"", {15, 75}, 128'000, 8192};
constexpr Listing kUnlistedLocal{"", {0, 0}, 32'768, 8192};
constexpr Listing kScripted{"", {0, 0}, 1'000'000, 4096};

/// Gateways write `vendor/name`, some with dots for dashes, and a snapshot is the name and a date.
bool is_named(std::string given, std::string listed) {
  given.erase(0, given.rfind('/') + 1);
  std::ranges::replace(given, '.', '-');
  std::ranges::replace(listed, '.', '-');
  return given == listed || given.starts_with(listed + "-20");
}

const Listing& listing_of(const ProviderSpec& spec) {
  if (spec.kind == ProviderKind::script) return kScripted;
  for (const Listing& listing : kListings) {
    if (is_named(spec.model, std::string(listing.model))) return listing;
  }
  return origin_of(spec.base_url)->is_local() ? kUnlistedLocal : kUnlistedHosted;
}

void check_numbers(const ProviderSpec& spec) {
  if (std::min({spec.context_tokens.value_or(1), spec.max_output_tokens.value_or(1),
                spec.idle_timeout_seconds.value_or(1)}) <= 0) {
    fail(ErrorKind::invalid_params,
         "context_tokens, max_output_tokens and idle_timeout_seconds must be above 0");
  }
  const Price price = spec.usd_per_mtok.value_or(Price{});
  for (const double rate :
       {price.input, price.output, price.cache_read.value_or(0), price.cache_write.value_or(0)}) {
    if (!(rate >= 0)) fail(ErrorKind::invalid_params, "usd_per_mtok cannot be below 0");
  }
}

}  // namespace

ProviderSpec with_defaults(ProviderSpec spec) {
  check_numbers(spec);
  if (spec.kind == ProviderKind::script) {
    if (spec.file.empty()) fail(ErrorKind::invalid_params, "a provider of kind script needs a file");
    if (spec.model.empty()) spec.model = "script";
    return spec;
  }
  if (const auto* vendor = std::ranges::find(kVendors, spec.kind, &Vendor::kind);
      vendor != std::end(kVendors)) {
    if (spec.base_url.empty()) spec.base_url = vendor->base_url;
    if (spec.model.empty()) spec.model = vendor->model;
  }
  while (spec.base_url.ends_with('/')) spec.base_url.pop_back();
  const auto origin = origin_of(spec.base_url);
  if (!origin || !origin->scheme.starts_with("http")) {
    fail(ErrorKind::invalid_params, "a provider of kind {} needs a base_url such as http://127.0.0.1:8080/v1",
         name_of(spec.kind));
  }
  if (spec.model.empty())
    fail(ErrorKind::invalid_params, "a provider of kind {} needs a model", name_of(spec.kind));
  spec.api_key = std::string(trim(spec.api_key));
  return spec;
}

ProviderSpec with_model(ProviderSpec spec, std::string model) {
  const std::string own = std::exchange(spec.model, std::move(model));
  spec = with_defaults(std::move(spec));
  if (!spec.usd_per_mtok || spec.model == own || spec.kind == ProviderKind::script) return spec;
  const Price written = *spec.usd_per_mtok;
  const Listing& listing = listing_of(spec);
  // A provider that names no model has one price for all that are not listed.
  if (own.empty() && listing.model.empty()) return spec;
  // A server on a private network that charges for one model is a gateway, and charges for the others too.
  const bool is_gateway = &listing == &kUnlistedLocal && written.input + written.output > 0;
  spec.usd_per_mtok = is_gateway ? kUnlistedHosted.price : listing.price;
  return spec;
}

ModelTraits traits_of(const ProviderSpec& spec) {
  const Listing& listing = listing_of(spec);
  const std::int64_t context = spec.context_tokens.value_or(listing.context_tokens);
  return {
      spec.model, spec.usd_per_mtok.value_or(listing.price), context,
      spec.max_output_tokens.value_or(std::clamp<std::int64_t>(context / 4, 1, listing.max_output_tokens))};
}

double cost_of(const Usage& usage, const Price& price) {
  constexpr double kCacheWriteSurcharge = 1.25;
  const auto charge = [](std::int64_t tokens, double rate) { return static_cast<double>(tokens) * rate; };
  return (charge(usage.input_tokens, price.input) + charge(usage.output_tokens, price.output) +
          charge(usage.cache_read_tokens, price.cache_read.value_or(price.input)) +
          charge(usage.cache_write_tokens, price.cache_write.value_or(price.input * kCacheWriteSurcharge))) /
         1e6;
}

std::vector<std::pair<std::string, ProviderSpec>> providers_from_environment(
    const std::map<std::string, std::string>& environment) {
  const auto value = [&](const char* name) {
    return environment.contains(name) ? std::string(trim(environment.at(name))) : "";
  };
  std::vector<std::pair<std::string, ProviderSpec>> providers;
  for (const Vendor& vendor : kVendors) {
    if (value(vendor.key_variable).empty()) continue;
    providers.emplace_back(name_of(vendor.kind), ProviderSpec{.kind = vendor.kind,
                                                              .base_url = value(vendor.url_variable),
                                                              .api_key_env = vendor.key_variable,
                                                              .model = vendor.model,
                                                              .api_key = value(vendor.key_variable)});
  }
  return providers;
}

}  // namespace helix::clients
