#pragma once

#include "clients/models/model.hpp"

namespace helix::clients {

/// Throws what is wrong with a script, and on which line.
void check_script(const std::string& file);

/// A model that gives a run's Nth call the Nth line of a file. The file is read here, once; a bad line
/// throws.
std::shared_ptr<Model> make_script_model(const std::string& file, ModelTraits traits, HttpLoop& loop);

}  // namespace helix::clients
