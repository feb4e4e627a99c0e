#include <gtest/gtest.h>

#include <functional>

#include "reports/analysis/tensors/tensor_lines.h"
#include "reports/findings/verdicts/growth_rule.h"
#include "reports/findings/verdicts/recovery.h"
#include "reports/reading/tally_reader.h"

namespace gmt::reports {
namespace {

constexpr size_t kEpochs = 64;

// Each epoch is a step with 100 launches.
FloorHistory floors(const std::function<uint64_t(uint64_t)>& floor_at, size_t epochs = kEpochs) {
  FloorHistory history{.end_level = floor_at(epochs)};
  for (uint64_t i = 0; i < epochs; ++i)
    history.epochs.push_back(
        {.floor = floor_at(i), .work = 100, .set_up_work = 1, .ends_step = true, .end_ns = i});
  return history;
}

// The amount, the first epoch and the steps.
using Figures = std::array<uint64_t, 3>;

Figures figures_of(const FloorHistory& history) {
  const Rise rise = last_rise(history).value_or(Rise{});
  return {rise.amount, rise.first_epoch, rise.steps};
}

TEST(Growth, AFloorThatRisesToTheEndGrows) {
  EXPECT_EQ(figures_of(floors([](uint64_t i) { return 10 * i; })), (Figures{640, 0, 64}));
}

TEST(Growth, DoublingGrows) {
  EXPECT_EQ(figures_of(floors([](uint64_t i) { return (16U << i) - 16; }, 8)), (Figures{4080, 0, 8}));
}

TEST(Growth, ALateRiseIsCountedWithoutTheSetUpBeforeIt) {
  const auto floor_at = [](uint64_t i) { return (i > 0 ? 9000 : 0) + 10 * (std::max<uint64_t>(i, 56) - 56); };
  EXPECT_EQ(figures_of(floors(floor_at)), (Figures{80, 56, 8}));
}

TEST(Growth, AShortRestAtTheEndIsAllowedAndALongOneIsNot) {
  const auto until = [](uint64_t last) { return floors([=](uint64_t i) { return std::min(i, last); }); };
  EXPECT_EQ(figures_of(until(58)), (Figures{58, 0, 58}));
  EXPECT_FALSE(last_rise(until(48)));
}

TEST(Growth, ACacheThatFillsEverMoreSlowlyLevelsOff) {
  EXPECT_FALSE(last_rise(floors([](uint64_t i) { return 1'000'000 - 1'000'000 / (i + 1); })));
}

TEST(Growth, ClimbingBackToAnEarlierFloorIsNoRise) {
  EXPECT_FALSE(last_rise(floors([](uint64_t i) { return i % 13; })));
}

TEST(Growth, WhatFallsAtTheVeryEndHadRisen) {
  const Rise rise = last_rise(floors([](uint64_t i) { return i < 63 ? i : 0; })).value_or(Rise{});
  EXPECT_EQ(std::pair(rise.amount, rise.has_fallen), std::pair(uint64_t{62}, true));
}

// A step takes three epochs, and frees in the first. The work ends at the height of a step.
FloorHistory sawtooth(uint64_t kept_a_step) {
  FloorHistory history = floors([=](uint64_t i) { return 1000 + i % 3 * 5000 + i / 3 * kept_a_step; }, 62);
  for (size_t i = 0; i < history.epochs.size(); i += 3) history.epochs[i].frees = true;
  return history;
}

TEST(Growth, WhatAnUnfinishedStepHoldsIsNoPartOfARise) {
  EXPECT_FALSE(last_rise(sawtooth(0)));
  EXPECT_EQ(last_rise(sawtooth(1)).value_or(Rise{}).amount, 20U);
}

TEST(Growth, NorIsItIfThatStepThenEnds) {
  FloorHistory history = sawtooth(1);
  history.epochs.push_back({.floor = history.end_level, .work = 100, .frees = true});
  history.end_level = 0;
  const Rise rise = last_rise(history).value_or(Rise{});
  EXPECT_EQ(std::pair(rise.amount, rise.has_fallen), std::pair(uint64_t{20}, true));
}

TEST(Growth, ALateLeakAtASiteThatAlsoFreesKeepsItsLastSteps) {
  FloorHistory history = floors([](uint64_t i) { return 10 * (std::max<uint64_t>(i, 58) - 58); });
  for (FloorHistory::Epoch& epoch : history.epochs) epoch.frees = true;
  EXPECT_EQ(figures_of(history), (Figures{40, 58, 6}));
}

TEST(Growth, StateThatIsMadeWithTheFirstOfASmallLeakIsNoPartOfIt) {
  EXPECT_EQ(figures_of(floors([](uint64_t i) { return i > 0 ? 1'000'000 + i : 0; })), (Figures{63, 1, 63}));
}

TEST(Growth, ASiteThatHasStoppedFreeingRisesToTheVeryEnd) {
  FloorHistory history = floors([](uint64_t i) { return 10 * (std::max<uint64_t>(i, 56) - 56); });
  for (size_t i = 0; i < 56; ++i) history.epochs[i].frees = true;
  EXPECT_EQ(figures_of(history), (Figures{80, 56, 8}));
}

TEST(Growth, AnyFurtherWorkEndsALoopThatOnlyFillsItsBuffers) {
  FloorHistory history = floors([](uint64_t i) { return i; });
  for (FloorHistory::Epoch& epoch : history.epochs) epoch.work = 1;
  history.work_since_last_made = 1;
  EXPECT_EQ(figures_of(history), (Figures{64, 0, 64}));
  history.work_since_last_made = 2;
  EXPECT_FALSE(last_rise(history));
}

TEST(Growth, NeitherNewKernelsNorIdleEpochsMakeSteps) {
  FloorHistory history = floors([](uint64_t i) { return i; });
  for (size_t i = 0; i < kEpochs; ++i) {
    history.epochs[i].runs_new_kernel = i % 2 == 0;
    history.epochs[i].ends_step = i % 2 == 0;
  }
  EXPECT_EQ(figures_of(history), (Figures{64, 0, 1}));
}

TEST(Growth, ItMattersByItsSizeOrByTheTimeUntilTheGpuIsFull) {
  constexpr uint64_t kMinuteNs = 60'000'000'000;
  EXPECT_TRUE(growth_matters(64 * kMiB, 1, std::nullopt));
  EXPECT_FALSE(growth_matters(63 * kMiB, 1, kMiB));
  EXPECT_TRUE(growth_matters(10 * kMiB, kMinuteNs, 500 * kMiB));
  EXPECT_FALSE(growth_matters(10 * kMiB, kMinuteNs, 700 * kMiB));
}

TEST(History, EpochsMergeInPairsAndKeepEachSitesFloor) {
  tally::History history;
  const tally::History::Site site{.resource = recording::Resource::kDeviceMemory};
  for (int step = 0; step < 256; ++step) {
    history.note_made(site, 10, 0);
    history.note_made(site, 1000, 0);
    history.add({.launches = 2});
    history.note_freed(site, 1000);
  }
  const std::vector<tally::History::Row> rows = history.all_rows(history.sites.at(site));
  ASSERT_EQ(rows.size(), kEpochs);
  const tally::History::Row& row = rows[10];
  EXPECT_EQ((std::array{row.made, row.freed, row.least.bytes, row.most.bytes, history.epochs[10].launches}),
            (std::array<uint64_t, 5>{8, 4, 400, 1440, 8}));
  EXPECT_EQ(history.at_end_of_work(history.sites.at(site)).bytes, 3560U);
}

TEST(Recovery, AProgramGetsOverARefusalOnlyByAllocatingEnoughAfterIt) {
  const Exit failed{.status = 1};
  EXPECT_FALSE(got_over(100, {}, std::nullopt));
  EXPECT_FALSE(got_over(100, {.allocations = 3, .bytes = 49, .largest_bytes = 20}, std::nullopt));
  EXPECT_TRUE(got_over(100, {.allocations = 3, .bytes = 50, .largest_bytes = 20}, std::nullopt));
  EXPECT_FALSE(got_over(100, {.allocations = 3, .bytes = 50, .largest_bytes = 20}, failed));
  EXPECT_TRUE(got_over(100, {.allocations = 1, .bytes = 100, .largest_bytes = 100}, failed));
  EXPECT_TRUE(got_over(100, {.allocations = 1, .bytes = 1, .at_same_stack = 1}, failed));
  EXPECT_TRUE(got_over(1000, {.allocations = 100, .bytes = 100}, failed));
}

// A checkpoint in which `mine.py` has made two tensors, and freed the smaller before it returned.
recording::Checkpoint checkpoint_of_two_tensors() {
  using recording::PythonFrame;
  tally::Tally all;
  for (recording::Record record : std::vector<recording::Record>{
           recording::Text{1, "pytorch"}, recording::Text{2, "run"}, recording::Text{3, "/app/mine.py"},
           recording::Allocator{1, 1}, recording::Stack{.id = 1, .python_frames = {PythonFrame{2, 3, 10}}},
           recording::Stack{.id = 2, .python_frames = {PythonFrame{2, 3, 11}}},
           recording::Tensor{.allocator = 1, .address = 4096, .bytes = 2048, .stack = 1},
           recording::Tensor{.allocator = 1, .address = 8192, .bytes = 512, .stack = 1},
           recording::Tensor{.allocator = 1, .address = 8192, .bytes = 512, .stack = 2, .is_free = true}})
    all.add(record, nullptr);
  return {0, all.save(kMiB)};
}

TEST(Checkpoint, AnotherRuleForRolesGivesItOtherRoles) {
  tally::Tally all = load_checkpoint(checkpoint_of_two_tensors(), recording::kFormatVersion);
  all.finish(nullptr);
  const auto roles_at_peak = [&](std::span<const Landmark> landmarks) {
    Symbolizer symbolizer;
    CallSites sites{all, symbolizer, landmarks};
    const tally::Cache& cache = all.caches.all.at(0);
    std::map<TensorRole, uint64_t> bytes;
    for (const TensorLine& line : tensor_lines(cache.tensors_at(cache.peak), sites))
      bytes[line.role] += line.bytes;
    return bytes;
  };
  using ByRole = std::map<TensorRole, uint64_t>;
  EXPECT_EQ(roles_at_peak(pytorch_landmarks()), (ByRole{{TensorRole::kOther, 2560}}));
  EXPECT_EQ(roles_at_peak(std::array{Landmark{"/mine.py", "run", Phase::kLoading, TensorRole::kWeights}}),
            (ByRole{{TensorRole::kWeights, 2048}, {TensorRole::kTemporaries, 512}}));
}

}  // namespace
}  // namespace gmt::reports
