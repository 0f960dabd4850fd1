#include <numeric>

#include "tests/server/store/store_fixture.hpp"

namespace weir {
namespace {

std::string as_json(const Job& job) {
  json::Writer out;
  write_job(out, job, Detail::full);
  return out.take();
}

TEST_P(Stores, AJobComesBackWholeAfterReopening) {
  const std::string large = '"' + std::string(100'000, 'x') + '"';
  for (const auto& [key, value] : {std::pair{1, std::string("[1.10,1e999]")}, std::pair{2, large}}) {
    Job job = make(key, "a", value);
    job.priority = Priority::low;
    job.limit_key = job.ref = "'\"\\é";
    insert(job);
    const event::Fail failure{{ErrorKind::exit, std::string("a\0\"b", 4), 3}, {.max_attempts = 2}};
    job = advance(key, {event::Start{RanBy::caller, "n"}, failure, event::Due{}, event::Start{},
                        event::Progress{0.1}, event::Succeed{share(value)}});
    reopen();
    EXPECT_EQ(as_json(*get(key)), as_json(job));
    EXPECT_CONTAINS(as_json(job), R"("priority":"low","key":"'\"\\é","ref":"'\"\\é")");
  }
}

TEST_P(Stores, J8TheKeyAloneDoesNotFindAJob) {
  insert(make(1));
  EXPECT_FALSE(answer_of<JobPtr>([&](const auto& done) { store_->get({1, 2}, Detail::full, done); }));
}

TEST_P(Stores, J3ALateChangeCannotOverwriteANewerOne) {
  insert(make(1));
  const Job first = advance(1, {event::Start{}});
  const Job second = advance(1, {event::Interrupt{{.idempotent = true}}, event::Start{}});
  const JobPtr late = after_event(first, event::Succeed{});
  EXPECT_EQ(apply({Kind::update, late, Guard::of(first)}), Applied::conflict);
  EXPECT_EQ(apply({Kind::remove, late, Guard::of(first)}), Applied::conflict);
  EXPECT_EQ(as_json(*get(1)), as_json(second));
}

TEST_P(Stores, J4TheNextServerSettlesWhatACrashLeft) {
  insert(make(1));
  insert(make(2));
  claim_all("a");
  advance(1, {event::Start{}});
  reopen();
  EXPECT_EQ(get(1)->error->kind, ErrorKind::interrupted);
  EXPECT_EQ(claim_all("a"), Keys{2});
}

TEST_P(Stores, ACrashLeavesOutputOnlyForAttemptsWhoseStartWasStored) {
  for (const std::int64_t key : {1, 2}) insert(make(key));
  claim_all("a");
  advance(1, {event::Start{}});
  for (const std::int64_t key : {1, 2}) {
    wait_for<Applied>([&](const auto& done) { store_->append_output({key, 1}, "early", done); });
  }
  reopen();
  EXPECT_EQ(output_of(1), "early");
  EXPECT_EQ(output_of(2), "");
}

TEST_P(Stores, AnIdempotencyKeyBelongsToItsFirstJob) {
  const auto with_key = [](std::int64_t key) {
    Change change = insertion(make(key));
    change.idempotency = std::make_shared<IdempotencyKey>(IdempotencyKey{"k\xFF", std::to_string(key)});
    return change;
  };
  EXPECT_EQ(apply(with_key(1)), Applied::committed);
  EXPECT_EQ(apply(with_key(2)), Applied::conflict);
  const auto repeat = answer_of<std::optional<Repeat>>(
      [&](const auto& done) { store_->find_repeat(Submitted::job, "k\xFF", done); });
  EXPECT_EQ(repeat.value().id, make(1).id);
  EXPECT_EQ(repeat.value().body_digest, "1");
}

TEST_P(Stores, AClaimTakesTheMostUrgentJobsOnceAndFewPayloads) {
  for (std::int64_t key = 1; key <= 7; ++key) {
    Job job = make(key, key % 3 == 0 ? "b" : "a");
    job.priority = key == 1 ? Priority::low : key == 6 ? Priority::high : Priority::normal;
    insert(job);
  }
  const auto jobs = claim({.handlers = {"a", "b"}, .limit = 3, .payload_budget = 1}).jobs;
  EXPECT_EQ(keys_of(jobs), (Keys{6, 2, 3}));
  EXPECT_TRUE(jobs[0]->payload && !jobs[1]->payload);
  EXPECT_EQ(keys_of(claim({{"a"}, 9, {Priority::normal, 7}}).jobs), (Keys{4, 5}));
  EXPECT_EQ(claim_all("a"), (Keys{7, 1}));
}

TEST_P(Stores, ClaimsOverManyHandlersGoByAgeHoweverTheirJobsAreSpread) {
  const std::vector<std::string> handlers{"a", "b", "c", "d", "e", "f", "g"};
  constexpr std::int64_t kJobs = 90;
  // In turns, then one handler alone, then in runs.
  for (std::int64_t key = 1; key <= kJobs; ++key) {
    insert(make(key, handlers[key <= 30 ? key % 7 : key <= 60 ? 3 : key / 4 % 7]));
  }
  for (std::int64_t first = 1; first <= kJobs; first += 9) {
    Keys expected(9);
    std::iota(expected.begin(), expected.end(), first);
    EXPECT_EQ(keys_of(claim({handlers, 9}).jobs), expected);
  }
  EXPECT_EQ(keys_of(claim({handlers, 9}).jobs), Keys{});
}

TEST_P(Stores, AClaimStartsAtItsLowerBoundAndTakesOlderJobsOfLowerPriority) {
  for (std::int64_t key = 1; key <= 4; ++key) {
    Job job = make(key);
    if (key == 1) job.priority = Priority::low;
    insert(job);
  }
  EXPECT_EQ(keys_of(claim({.handlers = {"a"}, .limit = 9, .from = {Priority::normal, 3}}).jobs),
            (Keys{3, 4, 1}));
}

TEST_P(Stores, ListsFilterAndPageInEitherOrder) {
  for (std::int64_t key = 1; key <= 6; ++key) insert(make(key, key % 2 == 0 ? "b" : "a"));
  advance(3, {event::Cancel{}});
  claim({{"a"}, 1});
  EXPECT_EQ(keys_of(list({.filter = {.state = JobState::queued, .handler = "a"}}).jobs), (Keys{5, 1}));
  EXPECT_EQ(keys_of(list({.filter = {.handler = "a"}, .after_key = 1, .oldest_first = true}).jobs),
            (Keys{3, 5}));
  const Page page = list({.filter = {.pool = "other"}, .limit = 2});
  EXPECT_EQ(keys_of(page.jobs), (Keys{6, 4}));
  const Page last = list({.filter = {.pool = "other"}, .before_key = page.last_key.value(), .limit = 2});
  EXPECT_EQ(keys_of(last.jobs), Keys{2});
  EXPECT_FALSE(last.last_key);
}

TEST_P(Stores, WaitingJobsFollowTheirHandlerToAnotherPool) {
  insert(make(1));
  insert(make(2));
  advance(1, {event::Start{}, event::Succeed{}});
  rules_["a"].pool = "other";
  reopen();
  EXPECT_EQ(keys_of(list({.filter = {.pool = "default"}}).jobs), Keys{1});
  EXPECT_EQ(keys_of(list({.filter = {.pool = "other"}}).jobs), Keys{2});
  EXPECT_EQ(get(2)->pool, "other");
}

TEST_P(Stores, PruningTakesOnlyJobsThatFinishedBeforeTheCutoffAndTheirOutput) {
  const std::string bytes("\0\xFF", 2);
  for (std::int64_t key = 1; key <= 3; ++key) {
    insert(make(key));
    wait_for<Applied>([&](const auto& done) { store_->append_output({key, 1}, bytes, done); });
  }
  advance(2, {event::Cancel{}}, Time(3h));
  advance(3, {event::Cancel{}}, Time(1h));
  prune(Time(2h));
  EXPECT_EQ(keys_of(list({}).jobs), (Keys{2, 1}));
  EXPECT_EQ(output_of(2), bytes);
  insert(make(3));
  EXPECT_EQ(output_of(3), "");
}

TEST_P(Stores, DueJobsComeWithTheNextTime) {
  insert(make(1));
  insert(make(2));
  advance(1, {event::Start{}, event::Postpone{2h}});
  advance(2, {event::Start{}, event::Postpone{1s}});
  const auto due = answer_of<DueJobs>([&](const auto& done) { store_->find_due(Time(2h), 10, done); });
  EXPECT_EQ(keys_of(due.jobs), Keys{2});
  EXPECT_EQ(due.next, Time(3h));
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Both, Stores, ::testing::Values(StoreKind::sqlite, StoreKind::postgres),
                         ::testing::PrintToStringParamName());

}  // namespace weir
