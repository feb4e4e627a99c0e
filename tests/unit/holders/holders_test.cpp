// From Census records to what a reader sees.
#include <gtest/gtest.h>

#include <bit>
#include <limits>
#include <map>

#include "reports/analysis/losses.h"
#include "reports/analysis/tensors/allocators.h"
#include "reports/diff/tensor_lines.h"
#include "reports/findings/findings.h"
#include "reports/findings/holder_words.h"
#include "reports/findings/verdicts/verdicts.h"
#include "reports/json/json.h"
#include "reports/model/report.h"
#include "reports/reading/tally_reader.h"
#include "reports/render/sections/report.h"
#include "reports/render/terminal.h"
#include "reports/summary/holder_paths.h"

namespace gmt::reports {
namespace {

using recording::Holding;
using Addresses = std::vector<uint64_t>;
using ByRole = std::map<TensorRole, uint64_t>;
using enum TensorRole;

// Writes the records of a PyTorch program into a tally.
class Program {
 public:
  // One that `is_capped` goes through a checkpoint at each census and step.
  explicit Program(bool is_capped = false) : is_capped_{is_capped} {
    add(recording::Allocator{1, text("pytorch")});
  }

  Id line(uint32_t number) { return stack({{text("main"), text("/app/train.py"), number}}); }
  Id in_optimizer(uint32_t number) { return under("step", "/lib/torch/optim/sgd.py", number); }
  Id in_module(uint32_t number) { return under("_call_impl", "/lib/torch/nn/modules/module.py", number); }

  uint64_t make(Id stack, uint64_t bytes) {
    const uint64_t address = next_address_ += 1024 * kMiB;
    sizes_[address] = bytes;
    add(recording::Tensor{
        .allocator = 1, .time_ns = ++now_ns_, .address = address, .bytes = bytes, .stack = stack});
    return address;
  }

  void free(Id stack, uint64_t address) {
    add(recording::Tensor{.allocator = 1,
                          .time_ns = ++now_ns_,
                          .address = address,
                          .bytes = sizes_.at(address),
                          .stack = stack,
                          .is_free = true});
  }

  void work() {
    add(recording::Progress{.launches = 100, .time_ns = now_ns_ += 1000});
    if (is_capped_) all_ = load_checkpoint({now_ns_, all_.save(64 * kMiB)}, recording::kFormatVersion);
  }

  Holding holding(const std::string& path, Addresses addresses, uint32_t traits = 0,
                  uint64_t viewed_bytes = 0) {
    return {text(path), traits, text("float32"), {32, -1}, viewed_bytes, std::move(addresses)};
  }

  void census(std::vector<Holding> holdings) {
    add(recording::Census{.time_ns = ++now_ns_, .holdings = std::move(holdings)});
    work();
  }

  void refuse(Id stack, uint64_t bytes) {
    add(recording::Refusal{
        .allocator = 1, .time_ns = ++now_ns_, .bytes = bytes, .stack = stack, .free_bytes = 0});
  }

  void add(recording::Record record) { all_.add(record, nullptr); }
  [[nodiscard]] uint64_t now_ns() const { return now_ns_; }

  [[nodiscard]] ProcessReport report(std::vector<LedgerLine> blocks = {}) const {
    tally::Tally all = all_;
    all.memory.devices.try_emplace(0);
    all.finish(nullptr);
    Symbolizer symbolizer;
    CallSites sites{all, symbolizer};
    ProcessReport process{.complete = true,
                          .devices = {DeviceReport{.total_bytes = 512 * kMiB, .ledger = std::move(blocks)}}};
    process.notes = notes_on_losses(all, std::nullopt);
    report_allocators(all.caches, all.memory.history, all.catalog, sites, process);
    add_verdicts(all, sites, process);
    add_findings(process);
    return process;
  }

  [[nodiscard]] AllocatorReport allocator() const { return report().devices.at(0).all_allocators().front(); }

 private:
  Id text(const std::string& words) {
    const auto [entry, is_new] = texts_.try_emplace(words, texts_.size() + 1);
    if (is_new) add(recording::Text{entry->second, words});
    return entry->second;
  }

  Id stack(std::vector<recording::PythonFrame> frames) {
    frames.back().is_entry = true;
    add(recording::Stack{
        .id = ++stacks_, .frames = {recording::Frame{}}, .python_frames = std::move(frames)});
    return stacks_;
  }

  Id under(const char* function, const char* file, uint32_t number) {
    return stack({{text(function), text(file), 1}, {text("main"), text("/app/train.py"), number}});
  }

  bool is_capped_;
  tally::Tally all_;
  std::map<std::string, Id> texts_;
  std::map<uint64_t, uint64_t> sizes_;
  Id stacks_ = 0;
  uint64_t now_ns_ = 0;
  uint64_t next_address_ = 0;
};

ByRole roles_in(const std::vector<TensorLine>& ledger) {
  ByRole bytes;
  for (const TensorLine& line : ledger) bytes[line.role] += line.bytes;
  return bytes;
}

std::string screen_of(const ProcessReport& process, ShownMoment moment = ShownMoment::kDefault) {
  const Report report{.processes = {process}};
  return to_terminal_text(printable_report(report, moment).document(Detail::kSummary));
}

bool says(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

// It keeps 4 MiB in each of 100 steps, and has its only census after 20.
Program leak(uint32_t traits, uint64_t viewed_bytes = 0, bool is_capped = false) {
  Program program{is_capped};
  const Id stack = program.line(28);
  Addresses kept;
  for (int step = 0; step < 100; ++step) {
    kept.push_back(program.make(stack, 4 * kMiB));
    program.work();
    if (step == 19) program.census({program.holding("probe.seen[*]", kept, traits, viewed_bytes)});
  }
  return program;
}

TEST(Holders, ACensusSumsToWhatWasLive) {
  Program program;
  const Id stack = program.line(5);
  const uint64_t first = program.make(stack, 2048);
  const uint64_t second = program.make(stack, 4096);
  program.make(program.line(6), 512);
  const uint64_t time_ns = program.now_ns();
  const uint64_t later = program.make(stack, 1024);
  // In two records, with an address that is no tensor's, and one that was taken after the census.
  program.add(recording::Census{.time_ns = time_ns, .holdings = {program.holding("kept[*]", {first, 77})}});
  program.add(
      recording::Census{.time_ns = time_ns, .holdings = {program.holding("kept[*]", {second, later})}});

  const AllocatorReport allocator = program.allocator();
  const CensusReport census = allocator.census.value_or(CensusReport{});
  EXPECT_EQ((std::array{census.live_bytes, census.unheld_bytes, census.count}),
            (std::array<uint64_t, 3>{6656, 512, 1}));
  const std::vector<TensorHolder> holders = allocator.holders.value_or(std::vector<TensorHolder>{});
  ASSERT_EQ(holders.size(), 1U);
  const TensorHolder& kept = holders.front();
  EXPECT_EQ(std::tuple(kept.path, kept.bytes, kept.count, kept.site.value_or(Site{}).text()),
            std::tuple("kept[*]", 6144U, 2U, "train.py:5"));
  EXPECT_EQ(kept.type.shape, (std::vector<Count>{32, std::nullopt}));
}

TEST(Holders, ACensusThatGaveUpIsANote) {
  Program program;
  program.make(program.line(5), 512);
  program.add(recording::Census{.problem = "the heap is too large"});
  EXPECT_FALSE(program.allocator().census);
  EXPECT_EQ(program.report().notes,
            std::vector<std::string>{
                "The tensors have no holders, since no census could be taken: the heap is too large."});
}

TEST(Holders, ACensusThatNamesNoTextIsDamage) {
  Program program;
  EXPECT_THROW(program.add(recording::Census{.holdings = {{.path = 99}}}), recording::DecodeError);
}

TEST(Holders, RolesFollowHoldersAndFramesDecideTheRest) {
  Program program;
  const auto held = [&](const char* path, Id stack, uint64_t bytes, uint32_t traits) {
    return program.holding(path, {program.make(stack, bytes)}, traits);
  };
  program.make(program.in_module(1), 512);
  program.census({held("model.weight", program.line(2), 1024, Holding::kParameter),
                  held("model.weight.grad", program.line(3), 2048, Holding::kGradient),
                  held("opt.state[*]", program.line(4), 4096, Holding::kOptimizerState),
                  held("cache.keys", program.in_module(5), 8192, Holding::kModelCache),
                  held("kept[*]", program.in_optimizer(6), 16384, 0)});
  EXPECT_EQ(roles_in(program.allocator().ledger), (ByRole{{kActivations, 512},
                                                          {kWeights, 1024},
                                                          {kGradients, 2048},
                                                          {kOptimizer, 4096},
                                                          {kKvCache, 8192},
                                                          {kOther, 16384}}));
}

TEST(Holders, ACensusTeachesTheRoleOfAStackForAnEarlierPeak) {
  Program program;
  const Id stack = program.in_module(5);
  program.free(program.line(9), program.make(stack, 8 * kMiB));
  Holding keys = program.holding("cache.keys", {program.make(stack, 2 * kMiB)}, Holding::kModelCache);
  keys.shape = {32, 16};
  program.census({keys});

  const AllocatorReport allocator = program.allocator();
  EXPECT_EQ(roles_in(allocator.ledger), (ByRole{{kKvCache, 8 * kMiB}}));
  EXPECT_EQ(allocator.ledger.at(0).holder, "cache.keys");
  EXPECT_FALSE(allocator.ledger.at(0).type.shape) << "a tensor of another size has another shape";
  EXPECT_EQ(allocator.timeline.value_or(TensorTimeline{}).series.at(0).role, kKvCache);
}

TEST(Holders, ALaterTensorTakesTheLastingHolderOfItsSize) {
  Program program;
  const Id stack = program.line(5);
  program.census({program.holding("step(): x", {program.make(stack, 8192)}, Holding::kLocal),
                  program.holding("step(): y", {program.make(stack, 512)}, Holding::kLocal),
                  program.holding("targets[*]", {program.make(stack, 512), program.make(stack, 512)})});
  program.make(stack, 512);
  std::map<Text, uint64_t> counts;
  for (const TensorLine& line : program.allocator().ledger) counts[line.holder] += line.count;
  EXPECT_EQ(counts, (std::map<Text, uint64_t>{{"step(): x", 1}, {"step(): y", 1}, {"targets[*]", 3}}));
}

TEST(Holders, AVariableIsNotTheHolderOfALeakThatBeganAfterTheCensus) {
  Program program;
  const Id stack = program.line(5);
  const uint64_t passing = program.make(stack, 4 * kMiB);
  program.census({program.holding("step(): output", {passing}, Holding::kLocal)});
  program.free(stack, passing);
  program.make(stack, 4 * kMiB);
  program.work();
  EXPECT_EQ(program.allocator().end_ledger.at(0).holder, "step(): output");

  for (int step = 0; step < 60; ++step) {
    program.make(stack, 4 * kMiB);
    program.work();
  }
  const ProcessReport process = program.report();
  ASSERT_EQ(process.findings.size(), 1U);
  EXPECT_EQ(process.findings.front().id, "leak");
  EXPECT_EQ(process.findings.front().holder, std::nullopt);
}

TEST(Holders, AnInputThatOnlyAGraphHasIsNoActivation) {
  Program program;
  program.census({program.holding("loss.grad_fn", {program.make(program.line(5), 8192)}, Holding::kGraph)});
  EXPECT_EQ(roles_in(program.allocator().ledger), (ByRole{{kOther, 8192}}));
}

TEST(Holders, ALeakNamesItsHolderWithWhatCameAfterTheCensus) {
  const ProcessReport process = leak(0).report();
  ASSERT_EQ(process.findings.size(), 1U);
  const Finding& finding = process.findings.front();
  EXPECT_EQ(std::tuple(finding.id, finding.holder, finding.bytes),
            std::tuple("leak", "probe.seen[*]", 400 * kMiB));
  EXPECT_PRED2(says, finding.message, "probe.seen[*] holds 400 MiB (100 x float32[32, *])");
  EXPECT_PRED2(says, finding.advice, "Drop each from its holder");
  EXPECT_PRED2(says, screen_of(process), "400 MiB  other  probe.seen[*]  100 x float32[32, *]");
}

TEST(Holders, AdviceFollowsTheKindOfPath) {
  const auto advice = [](uint32_t traits, uint64_t viewed_bytes = 0) {
    return leak(traits, viewed_bytes).report().findings.at(0).advice;
  };
  EXPECT_PRED2(says, advice(Holding::kGraph), ".item()");
  EXPECT_PRED2(says, advice(Holding::kGraph | Holding::kTraceback), "An exception keeps");
  EXPECT_PRED2(says, advice(Holding::kFunctionCache), "cache_clear()");
  EXPECT_PRED2(says, advice(Holding::kGarbage), "gc.collect()");
  EXPECT_PRED2(says, advice(0, kMiB), ".clone()");
  EXPECT_PRED2(says, advice(0, 40 * kMiB), "Drop each");
}

TEST(Holders, AScalarIsNoViewOfItsBlock) {
  Program program;
  program.census({program.holding("losses[*]", {program.make(program.line(5), 512)}, 0, 4)});
  EXPECT_EQ(program.allocator().holders.value_or(std::vector<TensorHolder>{}).at(0).kind,
            HolderKind::kContainer);
}

TEST(Holders, ACheckpointLosesNothingOfACensus) {
  const auto json_of = [](const Program& program) {
    std::string json;
    write_json(Report{.processes = {program.report()}}, [&](std::string_view part) { json += part; });
    return json;
  };
  const std::string whole = json_of(leak(Holding::kGraph));
  EXPECT_PRED2(says, whole, "probe.seen[*]");
  EXPECT_EQ(json_of(leak(Holding::kGraph, 0, true)), whole);
}

TEST(Holders, EverNewShapesAreBounded) {
  Program program;
  const uint64_t address = program.make(program.line(5), 512);
  for (size_t i = 0; i < tally::Censuses::kMaxShapedHoldings; ++i) {
    Holding holding = program.holding("batch", {address});
    holding.shape = {static_cast<int64_t>(i)};
    program.census({holding});
  }
  const TensorLine line = program.allocator().ledger.at(0);
  EXPECT_EQ(std::pair(line.holder, line.type.shape.has_value()), std::pair(Text{"batch"}, false));
  EXPECT_EQ(program.report().notes.size(), 1U);
}

TEST(Holders, AGrowingKvCacheIsNoFindingUntilMemoryRunsOut) {
  const auto generate = [](uint32_t traits, bool runs_out) {
    Program program;
    const Id stack = program.line(5);
    uint64_t keys = program.make(stack, 4 * kMiB);
    for (uint64_t token = 2; token <= 100; ++token) {
      program.free(stack, std::exchange(keys, program.make(stack, token * 4 * kMiB)));
      program.work();
    }
    if (runs_out) program.refuse(program.line(6), 8 * kMiB);
    program.census({program.holding("cache.keys", {keys}, traits)});
    return program.report().findings;
  };
  EXPECT_EQ(generate(0, false).at(0).id, "growth");
  EXPECT_TRUE(generate(Holding::kModelCache, false).empty());
  const Finding finding = generate(Holding::kModelCache, true).at(0);
  EXPECT_EQ(std::pair(finding.id, finding.holder),
            std::pair(std::string{"out-of-memory"}, Text{"cache.keys"}));
  EXPECT_PRED2(says, finding.advice, "The KV cache had reached 400 MiB");
}

TEST(Holders, TheCopyThatAKvCacheIsReplacingIsATemporary) {
  Program program;
  const Id stack = program.in_module(5);
  const uint64_t values = program.make(stack, 4 * kMiB);
  const uint64_t keys = program.make(stack, 4 * kMiB);
  program.census({program.holding("cache.layers[*]", {keys, values}, Holding::kModelCache)});
  program.make(stack, 5 * kMiB);
  program.free(stack, keys);
  EXPECT_EQ(roles_in(program.allocator().ledger), (ByRole{{kKvCache, 9 * kMiB}, {kTemporaries, 4 * kMiB}}));
}

TEST(Holders, ATensorThatIsMadeDuringACensusIsNotMissedByIt) {
  Program program;
  const Id stack = program.line(5);
  const uint64_t kept = program.make(stack, 2048);
  program.make(stack, 2048);
  program.add(recording::Census{
      .time_ns = program.now_ns(), .pause_ns = 1, .holdings = {program.holding("kept[*]", {kept})}});
  const CensusReport census = program.allocator().census.value_or(CensusReport{});
  EXPECT_EQ((std::array{census.live_bytes, census.unheld_bytes}), (std::array<uint64_t, 2>{2048, 0}));
}

TEST(Holders, ALeakInTwoFieldsOfOneObjectNamesBoth) {
  Program program;
  const std::array stacks{program.line(11), program.line(12)};
  Addresses scores;
  Addresses targets;
  for (int step = 0; step < 100; ++step) {
    scores.push_back(program.make(stacks[0], 4 * kMiB));
    targets.push_back(program.make(stacks[1], kMiB));
    program.work();
  }
  program.census(
      {program.holding("net.metric.scores[*]", scores), program.holding("net.metric.targets[*]", targets)});
  EXPECT_PRED2(says, program.report().findings.at(0).message,
               ", and targets[*] beside it holds 100 MiB: 500 MiB together.");
}

TEST(Holders, ASecondHolderIsNamedByWhatItDoesNotShareWithTheFirst) {
  const auto text = [](std::initializer_list<const char*> paths) {
    std::vector<TensorHolder> holders;
    for (const char* path : paths) holders.push_back({.path = path, .bytes = 100 * kMiB});
    return who_holds_text(holders, "pytorch");
  };
  EXPECT_PRED2(says, text({"error.__traceback__ -> score(): a", "error.__traceback__ -> score(): b"}),
               ", and b beside it holds 100 MiB: 200 MiB together.");
  EXPECT_PRED2(says, text({"Net.step(): x.grad_fn", "Net.test(): x.grad_fn"}),
               ", and x.grad_fn in Net.test() holds");
  EXPECT_PRED2(says, text({"main(): seen[*]", "kept[*]"}), ", and kept[*] holds");
  EXPECT_PRED2(says, text({"loss.grad_fn", "loss"}), ", and loss holds");
  EXPECT_PRED2(says, text({"net.a[*]", "net.b[*]", "net.c[*]"}),
               ", and 300 MiB together with 2 more holders in net.");
  EXPECT_PRED2(says, text({"a[*]", "b[*]", "c[*]"}), ", and 2 more holders have 200 MiB.");
}

TEST(Holders, ALeakUnderACapIsSaidToReachThatCap) {
  const auto message_under = [](double fraction) {
    Program program;
    program.add(recording::CacheCapped{.fraction_bits = std::bit_cast<uint64_t>(fraction)});
    const Id stack = program.line(11);
    for (int step = 0; step < 100; ++step) {
      program.make(stack, 2 * kMiB);
      program.add(recording::BackwardEdge{.begins = true});
      program.add(recording::BackwardEdge{});
      program.work();
    }
    return program.report().findings.at(0).message;
  };
  EXPECT_PRED2(says, message_under(0.5), "would reach the program's cap in about 28 more steps");
  EXPECT_PRED2(says, message_under(1), "would fill the GPU");
  EXPECT_PRED2(says, message_under(std::numeric_limits<double>::quiet_NaN()), "would fill the GPU");
}

TEST(Holders, ALackOfMemoryNamesWhatIsHeldByAccident) {
  Program program;
  const uint64_t weights = program.make(program.line(5), 900 * kMiB);
  const uint64_t stale = program.make(program.line(6), 600 * kMiB);
  program.refuse(program.line(7), 500 * kMiB);
  program.census({program.holding("model.weight", {weights}, Holding::kParameter),
                  program.holding("error.__traceback__", {stale}, Holding::kTraceback)});
  const Finding finding = program.report().findings.at(0);
  EXPECT_EQ(finding.holder, "error.__traceback__");
  EXPECT_PRED2(says, finding.message, "error.__traceback__ holds 600 MiB (1 x float32[32, *])");
  EXPECT_PRED2(says, finding.advice, "An exception keeps");
}

TEST(Holders, PathsMergeAtWholeSteps) {
  EXPECT_EQ(common_holder("model.layers[*].mlp.up", "model.layers[*].mlp.under"), "model.layers[*].mlp");
  EXPECT_EQ(common_holder("Net.step(): a.x", "Net.step(): a.y"), "Net.step(): a");
  EXPECT_EQ(common_holder("adam.state[*]['exp_avg']", "adam.state[*]['exp_avg_sq']"), "adam.state[*]");
  EXPECT_EQ(common_holder("model[*].weight", "model.shift"), "model");
  EXPECT_EQ(common_holder("Net.step(): a", "Net.step(): b"), std::nullopt);
}

TEST(Holders, WeightsGoByTheirModulesInAFlameGraphAndADiff) {
  const auto ledger = [](uint64_t mlp_bytes) {
    Program program;
    const Id stack = program.line(5);
    program.census(
        {program.holding("model.mlp.weight", {program.make(stack, mlp_bytes)}, Holding::kParameter),
         program.holding("model.head.weight", {program.make(stack, 512)}, Holding::kParameter)});
    return program.allocator().ledger;
  };
  EXPECT_EQ(path_of(ledger(1024).at(0), {"weights"}, PathDetail::kBrief),
            (HolderPath{"weights", "train.py:5", "model", "mlp", "weight"}));
  const TensorLineChange change = changed_lines(ledger(1024), ledger(4096), {}).at(0);
  EXPECT_EQ(std::pair(change.holder, change.change_bytes),
            std::pair(Text{"model.mlp.weight"}, int64_t{3072}));
}

TEST(MemPool, TheBlocksOfItsOwnAllocatorAreTheCaches) {
  const auto block = [](uint64_t bytes, const char* caller) {
    const SharedList<StackFrame> stack{{{.module = "cumem_allocator.so"}, {.module = caller}}};
    return LedgerLine{.category = Category::kAllocations,
                      .bytes = bytes,
                      .origin = {.call = "cuMemCreate", .owner = "cumem_allocator.so", .stack = stack}};
  };
  Program program;
  program.add(recording::Segment{1, recording::Segment::Change::kMapped, 1024 * kMiB, 64 * kMiB});
  program.make(program.line(5), 64 * kMiB);
  const ProcessReport process =
      program.report({block(64 * kMiB, "libc10_cuda.so"), block(2 * kMiB, "server")});
  const AllocatorReport& cache = process.devices.at(0).all_allocators().front();
  EXPECT_EQ(cache.held_at_peak_bytes, 64 * kMiB);
  EXPECT_EQ(cache.expandable, false);
}

TEST(MemPool, TensorsDoNotCountWhileTheirSegmentIsUnmapped) {
  for (const bool is_capped : {false, true}) {
    Program program{is_capped};
    const auto call = [&](recording::Action action) {
      program.add(recording::Call{.start_ns = program.now_ns(), .action = action, .detail = 1024 * kMiB});
      program.work();
    };
    program.add(recording::Segment{1, recording::Segment::Change::kMapped, 1024 * kMiB, 64 * kMiB});
    program.make(program.line(5), 64 * kMiB);
    call(recording::Action::kUnmap);
    program.free(program.line(6), program.make(program.line(6), 100 * kMiB));
    EXPECT_EQ(program.allocator().end_live_bytes, 0);
    call(recording::Action::kMap);
    program.make(program.line(7), kMiB);
    EXPECT_EQ(program.allocator().peak_live_bytes, 100 * kMiB);
    EXPECT_EQ(program.allocator().end_live_bytes, 65 * kMiB);
  }
}

TEST(Now, ARunningProcessShowsWhatItHoldsAndNotItsPeak) {
  Program program;
  const Id stack = program.line(5);
  program.free(stack, program.make(stack, 900 * kMiB));
  program.make(program.line(6), 70 * kMiB);
  ProcessReport process = program.report();
  const std::string at_peak = "900 MiB  other  train.py:5";
  const std::string at_end = "70 MiB  other  train.py:6";
  EXPECT_PRED2(says, screen_of(process), at_peak);
  EXPECT_PRED2(says, screen_of(process, ShownMoment::kNow), "Largest at the end\n  " + at_end);
  process.running = true;
  EXPECT_PRED2(says, screen_of(process), "Largest now\n  " + at_end);
  EXPECT_PRED2(says, screen_of(process, ShownMoment::kPeak), at_peak);
}

}  // namespace
}  // namespace gmt::reports
