#pragma once

#include <map>
#include <mutex>

#include "protocol/messages/mesh.hpp"

namespace helix::actors {

/// The greeting that a node sends four times a second.
struct Hello : Peer {
  std::string journal;        ///< which journal the node has; empty if none
  std::string signer;         ///< the public key of its cluster; empty until it has joined one
  std::string problem;        ///< what keeps a replica from following or leading
  std::string refusal;        ///< why it will not be linked with the node that it greets
  std::int64_t position = 0;  ///< of the last entry of the log that its store has
  std::string process;        ///< tells a second node with the same certificate from a second connection
  bool agrees = false;        ///< to use this connection as the link

  HELIX_FIELDS(INHERITED(Peer), journal, signer, problem, refusal, position, process, agrees)
};

/// Why two nodes must not be linked, if they must not.
std::optional<std::string> link_refusal(const Hello& own, const Hello& other);

/// What is wrong at present, by subject. It is logged, sparingly. Any thread may call.
class Problems {
 public:
  void note(const std::string& subject, const std::string& line);
  void clear(const std::string& subject);
  /// Empty if nothing is.
  std::string line(const std::string& subject) const;
  std::vector<std::string> lines() const;

 private:
  using Steady = std::chrono::steady_clock;

  struct Noted {
    std::string line;
    Steady::time_point at;
    std::string logged;
    std::optional<Steady::time_point> logged_at;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Noted> noted_;
};

inline const std::string kReplicaSubject = "replica";

/// The mesh as its owner sees it.
class Links : public Mesh {
 public:
  /// Listens, and keeps dialling the peers. Throws if it cannot listen.
  /// `listed` hears each greeting from a node that this one has dialled, linked or not.
  virtual void open(std::function<void(const Hello&)> listed) = 0;
  /// Tells the linked nodes at once what has changed about this one.
  virtual void announce() = 0;
  /// The last from each linked node.
  virtual std::vector<Hello> greetings() const = 0;
};

}  // namespace helix::actors
