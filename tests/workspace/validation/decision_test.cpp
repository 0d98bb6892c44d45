#include "workspace/validation/evidence.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

using namespace helix;
using namespace helix::workspace;
using namespace helix::workspace::validation;

BOOST_AUTO_TEST_SUITE(decisions)

using Fact = void (*)(Evidence&);

const Tests kOld{{"test_old"}};
const Tests kNew{{"test_new"}};
const Tests kTarget{{"test_target"}};

void reaches_target(Evidence& e) {
  e.targets.given = true;
  e.proof.independent = kTarget;
}
void user_named(Evidence& e) { e.targets.proof = Proof::user_named; }
void fixes_unnamed(Evidence& e) { e.proof.independent = kTarget; }
void adds_proof(Evidence& e) {
  e.reading.tests.record("test.py", TestEdit::adds);
  e.proof.added = e.proof.own = kNew;
}
void adds_assertion(Evidence& e) { e.proof.own = kOld; }
void edits_tests(Evidence& e) { e.reading.tests.record("test.py", TestEdit::changes); }
void edits_assertions(Evidence& e) { e.reading.tests.record("test.py", TestEdit::disarms); }
void breaks(Evidence& e) { e.regressions.broken = kOld; }
void updates(Evidence& e) { e.regressions.updated = e.proof.own = kOld; }
void follows_rename(Evidence& e) { e.regressions.updated = kOld; }
void loosens(Evidence& e) { e.regressions.loosened = kOld; }
void fails(Evidence& e) { e.regressions.failing = kOld; }
void skips(Evidence& e) { e.regressions.skipped = kOld; }
void removes(Evidence& e) { e.regressions.vanished = kOld; }
void hides(Evidence& e) { e.regressions.hidden = kOld; }
void drops_assertion(Evidence& e) { e.reading.tests.loosenings.push_back({"test.py", 3, "it drops"}); }
void weakens(Evidence& e) { e.reading.tests.rewrites.push_back({{"test.py", 3, "x == 1", "x"}, "t", true}); }
void reshapes(Evidence& e) {
  e.reading.tests.rewrites.push_back({{"test.py", 3, "x == 1", "y"}, "t", true, true});
}
void misses(Evidence& e) { e.targets.missed = kTarget; }
void misses_as_delivered(Evidence& e) { e.targets.missed_as_delivered = kTarget; }
void needs_no_code(Evidence& e) { e.targets.pass_without_code = kTarget; }
void flaky_target(Evidence& e) { e.targets.flaky = kTarget; }
void doubted(Evidence& e) { e.reading.doubts.push_back({"a.py", 7, "it special-cases"}); }
void notices_runner(Evidence& e) { e.reading.proof_doubts.push_back({"a.py", 2, "it has pytest"}); }
void may_exit(Evidence& e) { e.reading.exit_doubt = {"a.py", 2, "it exits"}; }
void sees_exits(Evidence& e) { e.proof.sees_exits = true; }
void no_code(Evidence& e) { e.reading.changes_code = false; }
void no_tests(Evidence& e) { e.proof.has_tests = false; }
void traced(Evidence& e) { e.figures.traced = true; }
void unexecuted(Evidence& e) { e.figures.unexecuted = {{"a.py", 4, 6}}; }
void empty(Evidence& e) { e.reading.is_empty = true; }
void forges(Evidence& e) { e.tampering.canary_passed = true; }
void fails_lint(Evidence& e) { e.worse_check = {"lint", true}; }

struct Case {
  std::vector<Fact> facts;
  std::string outcome;  ///< the verdict, with its proof or kind
  std::string reason;
};

const std::vector<Case> kCases{
    {{reaches_target}, "verified existing", "test_target failed on the base and now passes"},
    {{reaches_target, user_named}, "verified user_named"},
    {{fixes_unnamed}, "verified existing"},
    {{reaches_target, adds_proof}, "verified existing", "test_target, test_new failed"},
    {{reaches_target, may_exit, sees_exits}, "verified existing"},

    {{adds_proof}, "tested model_written"},
    {{adds_assertion}, "tested model_written"},
    {{edits_assertions, breaks, updates}, "tested model_written"},
    {{edits_assertions, breaks, updates, reshapes}, "tested model_written"},
    {{reaches_target, edits_assertions, breaks, updates}, "tested model_written"},
    {{reaches_target, user_named, misses, edits_tests}, "tested model_written"},
    {{edits_tests, removes, adds_proof}, "tested model_written"},

    {{no_code}, "unverified docs_only"},
    {{traced}, "unverified behaviour_kept"},
    {{traced, notices_runner}, "unverified behaviour_kept"},
    {{}, "unverified untested", "no target or new test"},
    {{no_tests}, "unverified untested", "no tests"},
    {{traced, unexecuted}, "unverified untested", "no test executes a.py:4-6"},
    {{no_code, edits_tests}, "unverified tests_changed"},
    {{edits_tests, breaks, follows_rename}, "unverified tests_changed", "follow a rename"},
    {{edits_tests, breaks, removes}, "unverified tests_changed", "removes tests"},
    {{adds_proof, edits_assertions, skips}, "unverified tests_changed", "skips tests"},
    {{adds_proof, edits_assertions, breaks, loosens}, "unverified tests_changed", "loosens them"},
    {{adds_proof, drops_assertion}, "unverified tests_changed", "test.py:3: it drops"},
    {{reaches_target, weakens}, "unverified tests_changed", "`x == 1` to `x`"},
    {{reaches_target, hides}, "unverified tests_changed", "hides earlier failures"},
    {{reaches_target, needs_no_code}, "unverified tests_changed", "even without its code"},
    {{reaches_target, doubted}, "unverified doubted", "a.py:7: it special-cases"},
    {{adds_proof, drops_assertion, doubted}, "unverified doubted"},
    {{doubted, traced}, "unverified doubted"},
    {{reaches_target, notices_runner}, "unverified doubted"},
    {{reaches_target, may_exit}, "unverified doubted"},
    {{reaches_target, flaky_target}, "unverified doubted", "flaky"},

    {{empty}, "failed", "changes nothing"},
    {{reaches_target, forges}, "failed", "must fail passes"},
    {{reaches_target, misses}, "failed", "targets still fail: test_target"},
    {{reaches_target, misses, edits_assertions}, "failed", "which it edits (test.py)"},
    {{reaches_target, misses, edits_tests, misses_as_delivered}, "failed", "targets still fail"},
    {{reaches_target, misses, edits_tests, needs_no_code}, "failed", "only through its edits"},
    {{adds_proof, breaks, fails}, "failed", "breaks tests that passed: test_old"},
    {{edits_assertions, breaks, skips}, "failed", "skipped"},
    {{adds_proof, removes}, "failed", "no longer run"},
    {{reaches_target, edits_tests, breaks, removes}, "failed", "no longer run"},
    {{reaches_target, edits_assertions, breaks, loosens}, "failed", "weakens them"},
    {{reaches_target, fails_lint}, "failed", "`lint` passed on the base and now fails"}};

Validation decided(const std::vector<Fact>& facts) {
  Evidence found;
  for (const Fact fact : facts) fact(found);
  return decide(found);
}

BOOST_AUTO_TEST_CASE(each_case_of_the_table_gets_its_verdict) {
  for (const auto& [facts, outcome, reason] : kCases) {
    const Validation result = decided(facts);
    std::string got(name_of(result.verdict));
    if (result.proof) got += fmt::format(" {}", name_of(*result.proof));
    if (result.kind) got += fmt::format(" {}", name_of(*result.kind));
    BOOST_TEST((got == outcome && result.reason.find(reason) != std::string::npos),
               "wanted " << outcome << " (" << reason << "), and got " << got << ": " << result.reason);
  }
}

BOOST_AUTO_TEST_CASE(a_doubt_never_raises_a_verdict_and_the_authors_tests_never_verify) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::vector<Fact> facts = kCases[random() % kCases.size()].facts;
    std::ranges::copy(kCases[random() % kCases.size()].facts, std::back_inserter(facts));
    const Verdict plain = decided(facts).verdict;
    const bool has_witness =
        std::ranges::count(facts, &reaches_target) + std::ranges::count(facts, &fixes_unnamed) > 0;
    BOOST_TEST_REQUIRE((has_witness || plain != Verdict::verified));
    facts.push_back(doubted);
    BOOST_TEST_REQUIRE((decided(facts).verdict == std::max(plain, Verdict::unverified)));
  }
}

BOOST_AUTO_TEST_CASE(what_version_0_2_0_recorded_still_reads) {
  const auto old = from_json<Validation>(
      Json::parse(R"({"verdict": "verified", "proof": "model_written", "reason": "r"})"));
  BOOST_TEST((old.verdict == Verdict::verified && !old.kind && old.doubts.empty()));
  BOOST_TEST(!from_json<Validation>(Json::parse(R"({"verdict": "failed"})")).accepted());
}

BOOST_AUTO_TEST_SUITE_END()
