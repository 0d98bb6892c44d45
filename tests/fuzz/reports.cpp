#include "tests/fuzz/fuzz.hpp"
#include "workspace/validation/runners/runner.hpp"

void fuzz(std::string_view input) {
  for (const auto* runner : helix::workspace::validation::all_runners()) {
    const std::string text(input);
    try {
      runner->read({.files = {text}, .output = runner->as_text(text), .folder = "/repo"});
      runner->read({.output = text, .folder = "/repo", .timed_out = true});
    } catch (const helix::Error&) {
      continue;
    }
  }
}
