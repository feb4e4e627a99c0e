#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <thread>

#include "tracer/census/schedule.h"
#include "tracer/cuda/blocks.h"
#include "tracer/cuda/launch_cache.h"
#include "tracer/process/options.h"
#include "tracer/tensors/refusal_message.h"

namespace gmt::tracer {
namespace {

using Texts = std::vector<std::string>;
using Keys = std::vector<uint64_t>;

TEST(Options, ForeignAndEmptyVariablesLeaveTheDefaults) {
  const Options options = parse_options({"TIMING=off", "GPUMEMTRACE_REPORT=", "GPUMEMTRACE_TIMING"});
  EXPECT_TRUE(options.report);
  EXPECT_EQ(options.timing, Timing::kOn);
  EXPECT_EQ(options.problems, Texts{});
}

TEST(Options, PathsAreTakenAsGiven) {
  const Options options =
      parse_options({"GPUMEMTRACE_OUTPUT=My Runs/lr=3", "GPUMEMTRACE_CUPTI=/a/b.so", "GPUMEMTRACE_RUN=r1"});
  EXPECT_EQ(options.output, "My Runs/lr=3");
  EXPECT_EQ(options.cupti, "/a/b.so");
  EXPECT_EQ(options.run, "r1");
}

TEST(Options, ASwitchTakesTheUsualSpellings) {
  for (const std::string word : {"off", "OFF", " off\r", "0", "False", "no"}) {
    EXPECT_FALSE(parse_options({"GPUMEMTRACE_REPORT=" + word}).report) << word;
    EXPECT_EQ(parse_options({"GPUMEMTRACE_TIMING=" + word}).timing, Timing::kOff) << word;
  }
  for (const std::string word : {"on", "1", "TRUE", "yes"}) {
    EXPECT_TRUE(parse_options({"GPUMEMTRACE_REPORT=off", "GPUMEMTRACE_REPORT=" + word}).report) << word;
  }
}

TEST(Options, ATypoIsNamedAndIgnored) {
  const Options options = parse_options({"GPUMEMTRACE_REPORT=of", "GPUMEMTRACE_OUTPT=x"});
  EXPECT_TRUE(options.report);
  EXPECT_EQ(
      options.problems,
      (Texts{"GPUMEMTRACE_REPORT=of is ignored; it takes one of on, off",
             "GPUMEMTRACE_OUTPT is not an option and is ignored; `gpumemtrace run --help` lists them"}));
}

uint64_t key(uint32_t client, uint32_t handle) { return ObjectName{client, handle}.key(); }

// Client 1 has GPU 0 (10, with the part 11) and GPU 3 (20). Client 2 uses some of the same handles.
struct BlockTree : testing::Test {
  BlockTree() {
    blocks.add_container({1, 10}, 1, 0);
    blocks.add_container({1, 11}, 10, std::nullopt);
    blocks.add_container({1, 20}, 1, 3);
    blocks.add_container({2, 10}, 2, 5);
    blocks.add_block({1, 100}, 10);
    blocks.add_block({1, 101}, 11);
    blocks.add_block({1, 102}, 20);
    blocks.add_block({2, 100}, 10);
  }

  Keys removed(ObjectName name) {
    Keys keys = blocks.remove(name);
    std::ranges::sort(keys);
    return keys;
  }

  Blocks blocks;
};

TEST_F(BlockTree, APartIsOnItsParentsGpu) {
  EXPECT_EQ(blocks.gpu_of({1, 11}), 0U);
  EXPECT_EQ(blocks.gpu_of({1, 20}), 3U);
  EXPECT_EQ(blocks.gpu_of({2, 10}), 5U);
  EXPECT_EQ(blocks.gpu_of({2, 20}), std::nullopt);
}

TEST_F(BlockTree, ABlockIsFreedOnce) {
  EXPECT_EQ(removed({1, 100}), Keys{key(1, 100)});
  EXPECT_EQ(removed({1, 100}), Keys{});
}

TEST_F(BlockTree, FreeingADeviceTakesAlongAllUnderItAndNoMore) {
  EXPECT_EQ(removed({1, 10}), (Keys{key(1, 100), key(1, 101)}));
  EXPECT_EQ(blocks.gpu_of({1, 11}), std::nullopt);
  EXPECT_EQ(removed({1, 20}), Keys{key(1, 102)});
}

TEST_F(BlockTree, FreeingAClientLeavesOtherClientsAlone) {
  EXPECT_EQ(removed({1, 1}), (Keys{key(1, 100), key(1, 101), key(1, 102)}));
  EXPECT_EQ(removed({2, 2}), Keys{key(2, 100)});
}

struct CachedLaunch : testing::Test {
  [[nodiscard]] auto key_of(size_t number) const {
    return cache->key({.grid = {static_cast<uint32_t>(number), 1, 1}, .block = {1, 1, 1}}, nullptr);
  }

  std::unique_ptr<LaunchCache<int>> cache = std::make_unique<LaunchCache<int>>();
  int value = 0;
};

TEST_F(CachedLaunch, IsFoundOnlyIfEveryArgumentIsTheSame) {
  const Launch launch{&value, {1, 2, 3}, {4, 5, 6}, 7};
  cache->insert(cache->key(launch, this), &value);
  EXPECT_EQ(cache->find(cache->key(launch, this)), &value);
  EXPECT_EQ(cache->find(cache->key(launch, nullptr)), nullptr);

  std::vector<Launch> others(8, launch);
  for (size_t axis = 0; axis < 3; ++axis) {
    ++others[axis].grid.at(axis);
    ++others[3 + axis].block.at(axis);
  }
  others[6].function = nullptr;
  others[7].shared_bytes = 8;
  for (const Launch& other : others) EXPECT_EQ(cache->find(cache->key(other, this)), nullptr);
}

TEST_F(CachedLaunch, IsForgottenByAClear) {
  cache->insert(key_of(1), &value);
  cache->clear();
  EXPECT_EQ(cache->find(key_of(1)), nullptr);
}

TEST_F(CachedLaunch, EvictsOthersFromAFullCache) {
  std::vector<int> values(50'000);
  for (size_t i = 0; i < values.size(); ++i) {
    cache->insert(key_of(i), &values[i]);
    ASSERT_EQ(cache->find(key_of(i)), &values[i]);
  }
  EXPECT_EQ(cache->find(key_of(0)), nullptr);
}

TEST_F(CachedLaunch, IsNeverMistakenForAnotherWhileThreadsRace) {
  std::vector<int> values(20'000);
  std::atomic<int> wrong{0};
  const auto launch_all = [&] {
    for (size_t step = 0; step < 20 * values.size(); ++step) {
      const size_t i = step % values.size();
      const int* found = cache->find(key_of(i));
      if (found == nullptr) cache->insert(key_of(i), &values[i]);
      if (found != nullptr && found != &values[i]) ++wrong;
    }
  };
  {
    const std::array threads{std::jthread{launch_all}, std::jthread{launch_all}, std::jthread{launch_all}};
  }
  EXPECT_EQ(wrong, 0);
}

TEST(RefusalMessage, TheNativeAllocatorsHasItsCap) {
  const std::string start =
      "CUDA out of memory. Tried to allocate 256.00 MiB. This process has 2.01 GiB memory in use. ";
  EXPECT_EQ(read_refusal_message(start + "1.50 GiB allowed; Of the allocated").cap_bytes, 1536U << 20U);
  EXPECT_EQ(read_refusal_message(start + "0 bytes allowed; Of the allocated").cap_bytes, 0U);
  EXPECT_EQ(read_refusal_message(start + "Of the allocated").cap_bytes, std::nullopt);
  EXPECT_EQ(read_refusal_message("Only 1.00 GiB allowed; no more").cap_bytes, std::nullopt);
}

TEST(RefusalMessage, TheAsyncBackendsHasTheRequestAndACapOnlyIfOneIsSet) {
  const std::string start =
      "Allocation on device 0 would exceed allowed memory. (out of memory)\nRequested               : 608.00 "
      "MiB"
      "\nDevice limit            : 79.18 GiB\nPyTorch limit (set by user-supplied memory fraction)\n   : ";
  EXPECT_EQ(read_refusal_message(start + "1.00 GiB").requested_bytes, 608U << 20U);
  EXPECT_EQ(read_refusal_message(start + "1.00 GiB").cap_bytes, 1024U << 20U);
  EXPECT_EQ(read_refusal_message(start + "17179869184.00 GiB").cap_bytes, std::nullopt);
}

using std::chrono::milliseconds;

// When the censuses of a program are, if each takes 20 ms and it has 10 events a millisecond.
std::vector<int> census_times_ms(int run_ms, uint64_t growth_bytes_a_ms) {
  CensusSchedule schedule;
  std::vector<int> times_ms;
  for (int now_ms = 1; now_ms <= run_ms; ++now_ms) {
    const milliseconds now{now_ms};
    const auto worked_ms = static_cast<uint64_t>(now_ms);
    if (!schedule.ends_epoch(now, 10 * worked_ms)) continue;
    if (schedule.end_epoch(now, 10 * worked_ms, 1000 + growth_bytes_a_ms * worked_ms)) {
      schedule.note_quick(now, milliseconds{20});
      times_ms.push_back(now_ms);
    }
  }
  return times_ms;
}

TEST(CensusSchedule, QuickOnesTakeAtMostAThirdOfAPercentOfAMinuteOrMore) {
  for (const int run_ms : {60'000, 100'000, 3'600'000})
    EXPECT_LE(std::ssize(census_times_ms(run_ms, 1000)) * 20 * 300, run_ms);
}

TEST(CensusSchedule, AShortLeakIsSeenAfterAQuarterOfItsRun) {
  for (const int run_ms : {100, 500, 1000, 2000}) EXPECT_GE(census_times_ms(run_ms, 1000).back(), run_ms / 4);
}

TEST(CensusSchedule, ASteadyProgramHasSixInAnHour) { EXPECT_EQ(census_times_ms(3'600'000, 0).size(), 6U); }

TEST(CensusSchedule, TheWholeHeapIsWalkedOnlyForWhatIsNewlyUnexplainedAndWithinItsShare) {
  constexpr uint64_t kMib = 1 << 20;
  CensusSchedule schedule;
  EXPECT_FALSE(schedule.admits_whole({}, 1000 * kMib, 64 * kMib));
  EXPECT_TRUE(schedule.admits_whole({}, 1000 * kMib, 300 * kMib));
  schedule.note_whole(milliseconds{100}, CensusSchedule::Reason::kGrowth, 300 * kMib);
  EXPECT_FALSE(schedule.admits_whole(milliseconds{120'000}, 1000 * kMib, 310 * kMib));
  EXPECT_FALSE(schedule.admits_whole(milliseconds{119'000}, 1000 * kMib, 400 * kMib));
  EXPECT_TRUE(schedule.admits_whole(milliseconds{120'000}, 1000 * kMib, 400 * kMib));
}

TEST(CensusSchedule, ALongWholeOneDoesNotEndTheQuickOnes) {
  CensusSchedule schedule;
  schedule.note_quick({}, milliseconds{20});
  schedule.note_whole(milliseconds{500}, CensusSchedule::Reason::kGrowth, 0);
  EXPECT_TRUE(schedule.end_epoch(milliseconds{1000}, 1000, 1000));
}

TEST(CensusSchedule, RefusalsBackOffAfterTheSixth) {
  CensusSchedule schedule;
  schedule.note_whole(milliseconds{50}, CensusSchedule::Reason::kRefusal, 0);
  for (int refusal = 0; refusal < 6; ++refusal) EXPECT_TRUE(schedule.admits_refusal({}));
  EXPECT_FALSE(schedule.admits_refusal(milliseconds{29'999}));
  EXPECT_TRUE(schedule.admits_refusal(milliseconds{30'000}));
}

}  // namespace
}  // namespace gmt::tracer
