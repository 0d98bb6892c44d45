#pragma once

#include <map>
#include <mutex>

#include "protocol/messages/mesh.hpp"

namespace helix::actors {

struct Hello : Peer {
  std::string journal;  ///< which journal the node has; empty if none
  std::string refusal;  ///< why it will not be linked with the node that it greets

  void fields(auto&& f) {
    Peer::fields(f);
    f("journal", journal);
    f("refusal", refusal);
  }
};

/// Why two nodes must not be linked, if they must not.
std::optional<std::string> link_refusal(const Hello& own, const Hello& other);

/// What is wrong at present, by subject. Each new line is logged once. Any thread may call.
class Problems {
 public:
  void note(const std::string& subject, const std::string& line);
  void clear(const std::string& subject);
  std::vector<std::string> lines() const;

 private:
  struct Noted {
    std::string line;
    Time at;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Noted> noted_;
};

/// The mesh as its owner sees it.
class Links : public Mesh {
 public:
  /// Listens, and keeps dialling the peers. Throws if it cannot listen.
  virtual void open() = 0;
  /// Tells the linked nodes at once what has changed about this one.
  virtual void announce() = 0;
};

}  // namespace helix::actors
