#include "workspace/validation/tree.hpp"

namespace helix::workspace::validation {

CommitTree::CommitTree(Mirror mirror, std::string commit)
    : mirror_(std::move(mirror)), commit_(std::move(commit)) {
  for (TreeFile& file : mirror_.files(commit_)) {
    if (file.kind != FileKind::submodule) paths_.insert(std::move(file.path));
  }
}

std::vector<std::string> CommitTree::under(const std::string& folder) const {
  if (folder.empty()) return {paths_.begin(), paths_.end()};
  return {paths_.lower_bound(folder + '/'), paths_.lower_bound(folder + static_cast<char>('/' + 1))};
}

std::string CommitTree::read(const std::string& path) const {
  return has(path) ? mirror_.read(commit_, path).value_or("") : "";
}

JsonDoc CommitTree::read_json(const std::string& path) const { return json_or_absent(read(path)); }

JsonDoc json_or_absent(std::string_view text) {
  const auto parsed = try_result([&] { return JsonDoc::parse(text); });
  return parsed.ok() ? parsed.value() : JsonDoc();
}

}  // namespace helix::workspace::validation
