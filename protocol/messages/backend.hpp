#pragma once

/// All that the HTTP front end asks of the node.

#include <memory>

#include "protocol/access.hpp"
#include "protocol/base/async.hpp"
#include "protocol/tree_records.hpp"

namespace helix {

/// A row of the method table.
struct Method {
  std::string_view name;
  std::string_view scope;       ///< empty if any valid token will do
  std::string_view capability;  ///< empty if it needs no session
  bool over_rpc = true;         ///< false for those behind the OAuth routes, which check their own callers
  bool of_node = false;  ///< it is about the node that takes the call, and is not forwarded to a leader

  /// It has no effect, so it may be done twice, or its answer dropped.
  bool only_reads() const { return scope.ends_with(".read") || scope == "subject.export"; }
};

struct Request {
  Principal caller;
  JsonDoc params;
  Done<Json> reply;
  std::optional<Session> session;
  std::string via;  ///< the node that took the call, if it forwarded it here
};

/// A reader's place in one run's events.
class Subscription {
 public:
  struct Page {
    std::string frames;  ///< whole SSE frames, or lines of an export; may be empty
    bool last = false;   ///< the run has ended, and nothing follows
  };

  virtual ~Subscription() = default;
  /// Delivers what follows the last page, waiting until there is something. One call at a time.
  virtual void next(Done<Page> done) = 0;
  /// `heard` is called, on any thread, if the run ends while no call of `next` waits. It must not block.
  virtual void on_end(std::function<void()> /*heard*/) {}
  /// Has `next` begin again where the last page began, for a reader of events that had no room for it.
  virtual void put_back() {}
};

/// Methods that return a value make a few point reads, and throw; none waits for a commit.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Throws `authn_failed`.
  virtual Principal authenticate(std::string_view token) = 0;
  /// Throws `session_expired` for one that is unknown or another key's.
  virtual Session session(const Principal& caller, std::string_view id) = 0;
  virtual int requests_per_second() = 0;

  /// Null for an unknown name.
  virtual const Method* method(std::string_view name) = 0;
  virtual void call(const Method& method, Request request) = 0;

  /// The events after the one that `since` names, or all of them; with `aep_only`, of AEP's own types.
  virtual std::shared_ptr<Subscription> subscribe(const std::string& run_id, std::string_view since,
                                                  bool aep_only) = 0;

  /// The export of a run, in pages of whole lines. Throws `not_found`.
  virtual std::shared_ptr<Subscription> export_run(const std::string& run_id) = 0;

  virtual Artifact artifact(std::string_view id) = 0;
  /// The next piece of an artifact's bytes; `offset` is the size of all pieces before it.
  virtual void read_artifact(std::string id, std::size_t offset, Done<std::string> done) = 0;

  /// `leader`, `follower`, `joining` or `executor`.
  virtual std::string_view role() = 0;
  /// Why the node cannot write, if it cannot.
  virtual std::optional<Error> failure() = 0;
};

}  // namespace helix
