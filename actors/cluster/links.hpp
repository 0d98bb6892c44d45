#pragma once

#include <map>
#include <mutex>

#include "protocol/messages/mesh.hpp"

namespace helix::actors {

struct Hello : Peer {
  std::string journal;  ///< which journal the node has; empty if none
  std::string signer;   ///< the public key of its cluster; empty until it has joined one
  std::string problem;  ///< what keeps a replica from following or leading
  std::string refusal;  ///< why it will not be linked with the node that it greets
  /// Each side numbers its own end of a link; 0 stands for none. CAF lets a new connection take over from a
  /// dead one unannounced, so only these tell a node that the other has given up, and messages were lost.
  std::uint64_t own_end = 0;
  std::uint64_t other_end = 0;
  std::uint64_t dead_end = 0;  ///< the greeted node's, which leads nowhere any more

  void fields(auto&& f) {
    Peer::fields(f);
    f("journal", journal);
    f("signer", signer);
    f("problem", problem);
    f("refusal", refusal);
    f("own_end", own_end);
    f("other_end", other_end);
    f("dead_end", dead_end);
  }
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
  struct Noted {
    std::string line;
    Time at;
    std::string logged;
    Time logged_at;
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
};

}  // namespace helix::actors
