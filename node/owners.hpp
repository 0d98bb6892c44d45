#pragma once

/// What the owners of the access stream and of the catalog do with each command.

#include "actors/system/actor_system.hpp"
#include "actors/tree/ledger.hpp"
#include "node/vocabulary.hpp"
#include "protocol/messages/access.hpp"
#include "protocol/messages/catalog.hpp"

namespace helix::node {

/// Its decisions are in access/, and those of OAuth in api/oauth_methods.cpp.
struct AccessDecider {
  static Json decide(Ledger& access, const OpenSession& open);
  static Json decide(Ledger& access, const RemoveSessions& removal);
  static Json decide(Ledger& access, CreateKey& creation);
  static Json decide(Ledger& access, const RevokeKey& revocation);
  static Json decide(Ledger& access, const SweepKeys& sweep);
  static Json decide(Ledger& access, const SignIn& sign_in);
  static Json decide(Ledger& access, const SignOut& sign_out);
  static Json decide(Ledger& access, GrantConsent& consent);
  static Json decide(Ledger& access, const RedeemGrant& redemption);
  static Json decide(Ledger& access, const RevokeGrant& revocation);
};

/// Its decisions are in catalog/.
struct CatalogDecider {
  const storage::DataFolder& keys;
  storage::Secrets& secrets;
  Models& models;

  Json decide(Ledger& catalog, const SaveProvider& save) const;
  static Json decide(Ledger& catalog, const NoteProviderTest& test);
  Json decide(Ledger& catalog, const DeleteProvider& deletion) const;
  static Json decide(Ledger& catalog, const RegisterSubject& registration);
  static Json decide(Ledger& catalog, PauseAtStart /*command*/);
  static Json decide(Ledger& catalog, const EndStartPause& end);
  static Json decide(Ledger& catalog, const NoteBackup& note);
  static Json decide(Ledger& catalog, const StartErasure& start);
  static Json decide(Ledger& catalog, const NoteRemains& note);
  static Json decide(Ledger& catalog, const EraseRegistration& erase);
  static Json decide(Ledger& catalog, FinishErasure& finish);
  static Json decide(Ledger& catalog, SweepIdempotencyKeys /*command*/);
};

void spawn_owners(ActorSystem& system, const Recorder& recorder, AccessOwner& access, CatalogOwner& catalog,
                  const storage::DataFolder& keys, storage::Secrets& secrets, Models& models);

}  // namespace helix::node
