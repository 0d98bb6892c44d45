#include "actors/executor/executor.hpp"

#include "protocol/base/text.hpp"
#include "workspace/files/scratch.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxCommitMessageBytes = 2000;

/// `HEAD` in a repository that has no such branch.
std::string default_branch(const workspace::Checkout& checkout) {
  const std::string remote = checkout.remote();
  std::vector<std::string> candidates;
  if (!remote.empty()) candidates = {remote + "/HEAD", remote + "/main", remote + "/master"};
  candidates.insert(candidates.end(), {checkout.config("init.defaultBranch"), "main", "master", "trunk"});
  for (const std::string& name : candidates) {
    if (!name.empty() && try_result([&] { return checkout.resolve(name); }).ok()) return name;
  }
  return "HEAD";
}

std::string merge_base(const workspace::Checkout& checkout, const std::string& base,
                       const std::string& head) {
  const std::string commit = checkout.resolve(base);
  const auto found = try_result([&] { return checkout.git({"merge-base", commit, head}); });
  if (!found.ok()) {
    fail(ErrorKind::invalid_params,
         "the change shares no history with {}; fetch more of it, or name a base with --base",
         one_line(base));
  }
  return std::string(trim(found.value()));
}

std::string messages_between(const workspace::Checkout& checkout, const std::string& base,
                             const std::string& head) {
  std::string text;
  for (const std::string& message : checkout.list({"log", "-z", "--no-show-signature", "--max-count=50",
                                                   "--format=%B", fmt::format("{}..{}", base, head)}))
    text += printable(clip(valid_utf8(message), kMaxCommitMessageBytes)) + '\n';
  return text;
}

/// The tree of `base` with a patch applied. Git works in the mirror, and the checkout is not touched.
std::string patched_tree(const workspace::Checkout& checkout, const workspace::Mirror& mirror,
                         const std::string& base, const std::string& patch, const std::stop_token& stop) {
  std::error_code absent;
  if (!fs::is_regular_file(patch, absent))
    fail(ErrorKind::invalid_params, "the patch {} is not a file", one_line(patch));
  const workspace::Scratch scratch(mirror.data_dir());
  const workspace::Checkout::Call call{.env = {{"GIT_OBJECT_DIRECTORY", mirror.path() / "objects"},
                                               {"GIT_INDEX_FILE", scratch.path() / "index"}},
                                       .stop = stop};
  const auto git = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"-c", "core.fsync=loose-object"});
    return checkout.git(arguments, call);
  };
  git({"read-tree", "--no-sparse-checkout", base});
  const auto applied = try_result([&] {
    return git({"apply", "--cached", "--whitespace=nowarn", "--", patch});
  });
  workspace::check_stop(stop);
  if (!applied.ok())
    fail(ErrorKind::invalid_params, "the patch does not apply to the base: {}", applied.error().what());
  return std::string(trim(git({"write-tree", "--missing-ok"})));
}

}  // namespace

MissionSurveyed survey_change(const workspace::Checkout& checkout, const workspace::Mirror& mirror,
                              const MissionInputs& inputs, const workspace::Confidential& confidential,
                              const std::stop_token& stop) {
  const auto& [head, patch] = *inputs.change;
  const std::string against = inputs.base.value_or(patch ? "HEAD" : default_branch(checkout));
  MissionSurveyed survey{.base_branch = checkout.branch_of(against)};
  const Descriptor writing = mirror.writing();
  std::string content;
  if (patch) {
    survey.base = import_start(checkout, mirror, against, stop).base;
    if (fs::is_regular_file(*patch) && confidential.holds_credential(read_file(*patch)))
      fail(ErrorKind::invalid_params, "the patch {} holds a credential", one_line(*patch));
    content = patched_tree(checkout, mirror, survey.base, *patch, stop);
  } else {
    const workspace::Start end = import_start(checkout, mirror, head, stop, confidential);
    survey.base = import_start(checkout, mirror, merge_base(checkout, against, end.base), stop).base;
    content = end.commit;
    // The messages say nothing of work that is not committed.
    if (!end.has_uncommitted_work()) survey.earlier_goal = messages_between(checkout, survey.base, end.base);
  }
  survey.origin = survey.base;
  survey.start = mirror.commit(content, survey.base, "The change that was checked");
  const auto changes = mirror.changes(survey.origin, survey.start);
  if (changes.empty()) {
    fail(ErrorKind::invalid_params,
         "there is nothing to check, as nothing differs from {}; for the last commit, give --base {}~",
         one_line(against), one_line(head.value_or("HEAD")));
  }
  survey.changes = changes;
  if (inputs.node) survey.mirror = mirror.name();
  return survey;
}

}  // namespace helix::actors
