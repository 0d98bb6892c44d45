#pragma once

/// What Helix knows of providers and models without being told.

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "clients/models/model.hpp"

namespace helix::clients {

/// The description with its kind's `base_url` and `model` where it names none. Throws `invalid_params` if it
/// is still incomplete, or holds a value that makes no sense.
ProviderSpec with_defaults(ProviderSpec spec);

/// The description for another model of the same provider. A price that was written for its own does not
/// carry over: the other has its list price, or counts as dear.
ProviderSpec with_model(ProviderSpec spec, std::string model);

/// What the description says, else what is listed for its model. An unlisted model is free on this machine
/// or a private network, and dear anywhere else, so that budgets still bound it. Takes a complete
/// description.
ModelTraits traits_of(const ProviderSpec& spec);

double cost_of(const Usage& usage, const Price& price);

/// A named provider, key included, for each vendor whose key is set; the first is the default.
std::vector<std::pair<std::string, ProviderSpec>> providers_from_environment(
    const std::map<std::string, std::string>& environment);

/// Throws what is wrong with a script, and on which line.
void check_script(const std::string& file);

/// A model that gives a run's Nth call the Nth line of a file. The file is read here, once; a bad line
/// throws.
std::shared_ptr<Model> make_script_model(const std::string& file, ModelTraits traits, HttpLoop& loop);

}  // namespace helix::clients
