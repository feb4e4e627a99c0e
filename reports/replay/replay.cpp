#include "reports/replay/replay.h"

#include <fmt/format.h>

#include <set>

#include "base/incarnation.h"
#include "recording/reader.h"
#include "reports/replay/memory/contexts.h"
#include "reports/replay/memory/failed_calls.h"
#include "reports/replay/memory/managed_memory.h"
#include "reports/replay/memory/memory_replay.h"
#include "reports/replay/memory/pool_churn.h"
#include "reports/replay/memory/reclaims.h"
#include "reports/replay/work/kernels.h"
#include "reports/replay/work/range_spans.h"
#include "reports/replay/work/timing_gaps.h"
#include "reports/text/names.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace {

constexpr size_t kMaxLimits = 100;

std::string cuda_text(uint32_t version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

std::string limit_name(uint64_t limit) {
  constexpr std::array kNames{"stack", "printf_fifo", "malloc_heap"};
  return limit < kNames.size() ? kNames.at(limit) : std::to_string(limit);
}

class Replay {
 public:
  Replay(const recording::Process& process, Symbolizer& symbolizer, Listener* listener)
      : incarnation_{process.incarnation},
        sites_{catalog_, symbolizer},
        feed_{listener == nullptr ? nullptr : std::make_unique<EventFeed>(catalog_, sites_, *listener)} {
    process_ = {.recording_id = process.recording_id,
                .run = known(process.run),
                .host = process.host,
                .rank = process.rank,
                .ranks = process.ranks,
                .pid = process.pid,
                .program = known(file_name(process.executable)),
                .command = process.command,
                .start_unix_ms = process.start_unix_ns / 1'000'000};
    for (const recording::Setting& setting : process.environment)
      process_.environment.push_back({setting.name, setting.value});
    if (listener != nullptr) listener->begin(process);
  }

  void add(recording::Record record) {
    std::visit([this](auto& what) { this->on(std::move(what)); }, record);
    drain(false);
  }

  ProcessReport finish(const Text& damage) {
    drain(true);
    if (!process_.complete && !process_.incomplete_reason) explain_missing_end(damage);
    note_time(kernels_.end_ns());
    process_.libraries = libraries();
    memory_.report(sites_, process_);
    process_.kernels = kernels_.kernels(sites_);
    process_.transfers = kernels_.transfers();
    spans_.report(process_);
    managed_.report(sites_, process_);
    reclaims_.report(process_);
    for (const recording::Call& call : limits_)
      process_.limits.push_back({limit_name(call.detail), call.bytes, sites_.origin(call)});
    process_.failed_calls = failed_calls_.report(sites_);
    process_.timing = gaps_.summary(process_);
    const bool all_timed = process_.timing.timed_launches == process_.timing.launches && !is_capped_;
    process_.piles =
        piles_.report(kernels_.first_launch_ns(),
                      all_timed ? kernels_.end_ns() : exit_ns_.value_or(process_.duration_ns), sites_);
    churn_.report(sites_, process_);
    contexts_.report(sites_, process_);
    if (demand_) process_.demand = {cuda_text(demand_->cuda_version), sites_.origin(0, demand_->stack, 0)};
    return std::move(process_);
  }

 private:
  template <class Named>
    requires requires(Catalog catalog, Named record) { catalog.add(record); }
  void on(Named record) {
    catalog_.add(std::move(record));
  }
  static void on(const recording::Process& /*again*/) {
    throw recording::DecodeError{"a second process begins"};
  }
  void on(const recording::Driver& driver) {
    process_.driver_version = known(driver.version);
    if (driver.cuda_version != 0) process_.cuda_version = cuda_text(driver.cuda_version);
  }
  void on(const recording::Counter& counter) {
    kernels_.add(counter);
    if (counter.of == recording::Counter::Of::kWholeGraphKernels)
      gaps_.set_launches_in_whole_graphs(counter.value);
    if (counter.of == recording::Counter::Of::kFailure) failed_calls_.set_count(counter.id, counter.value);
  }
  void on(const recording::Call& call) {
    catalog_.check(call);
    note_time(call.start_ns + call.duration_ns);
    kernels_.add(call);
    managed_.add(call);
    if (call.action == recording::Action::kSetLimit && call.result == 0 && limits_.size() < kMaxLimits)
      limits_.push_back(call);
    order_.add(call);
  }
  void on(const recording::Block& block) { order_.add(block); }
  void on(const recording::BlockFree& free) { order_.add(free); }
  void on(const recording::Polling& polling) { order_.add_mark(polling); }
  void on(const recording::Witness& witness) { order_.add_mark(witness); }
  void on(const recording::Exiting& exiting) {
    order_.add_mark(exiting);
    exit_ns_ = exiting.time_ns;
  }
  void on(const recording::Demand& demand) {
    catalog_.stacks.check(demand.stack);
    demand_ = demand;
  }
  void on(const recording::Timings& batch) { kernels_.add(batch); }
  void on(const recording::TimingState& state) {
    gaps_.add(state);
    managed_.add(state);
    if (state.state == recording::TimingState::State::kSampled) kernels_.set_sampled();
    if (state.state == recording::TimingState::State::kSummed && !std::exchange(is_capped_, true)) {
      process_.notes.push_back(
          fmt::format("The recording reached its size cap {} into the run. Memory, counts and total times "
                      "cover all of it; percentiles, ranges and faults only the part before.",
                      time_text(state.time_ns)));
    }
  }
  void on(const recording::RangeRun& run) { kernels_.add(run); }
  void on(const recording::RangeEdge& edge) {
    spans_.add(edge);
    note_time(edge.time_ns);
  }
  void on(const recording::Migration& migration) { managed_.add(migration); }
  void on(const recording::Reclaim& reclaim) { reclaims_.add(reclaim); }
  void on(const recording::Threads& threads) { process_.threads = threads.names; }
  void on(const recording::End& end) {
    note_time(end.time_ns);
    process_.complete = true;
  }
  void on(const recording::Stopped& stopped) {
    process_.incomplete_reason = "tracing stopped early: " + stopped.reason;
  }

  void drain(bool at_end) {
    while (const std::optional<MemoryEvent> event = order_.next(at_end)) {
      memory_.apply(*event);
      if (std::holds_alternative<CallEnds>(event->what)) {
        failed_calls_.add(*event->during);
        churn_.add(*event->during);
        contexts_.add(*event->during);
      } else if (std::holds_alternative<recording::Exiting>(event->what)) {
        piles_.stop();
        contexts_.stop();
      }
    }
  }

  void note_time(uint64_t ns) { process_.duration_ns = std::max(process_.duration_ns, ns); }

  void explain_missing_end(const Text& damage) {
    process_.running = !damage && !incarnation_.empty() && incarnation_of(process_.pid) == incarnation_;
    process_.incomplete_reason =
        damage.value_or(process_.running ? "the process is still running"
                                         : "the process was killed, crashed, or left by _exit or exec");
  }

  [[nodiscard]] std::vector<Library> libraries() const {
    std::set<std::pair<std::string, std::string>> distinct;
    for (const recording::Module& module : catalog_.modules.all())
      distinct.emplace(file_name(module.path), module.build_id);
    std::vector<Library> libraries;
    libraries.reserve(distinct.size());
    for (const auto& [name, build_id] : distinct) libraries.push_back({name, known(build_id)});
    return libraries;
  }

  std::string incarnation_;
  ProcessReport process_;
  Catalog catalog_;
  CallSites sites_;
  std::unique_ptr<EventFeed> feed_;
  CallOrder order_;
  Piles piles_;
  MemoryReplay memory_{catalog_, piles_, feed_.get()};
  PoolChurn churn_;
  Contexts contexts_;
  Kernels kernels_{catalog_, feed_.get()};
  RangeSpans spans_{catalog_, [this](const Range& range) {
                      if (feed_) feed_->tell(range);
                    }};
  FailedCalls failed_calls_{catalog_, memory_};
  TimingGaps gaps_;
  ManagedMemory managed_;
  Reclaims reclaims_;
  std::vector<recording::Call> limits_;
  std::optional<recording::Demand> demand_;
  Count exit_ns_;
  bool is_capped_ = false;
};

}  // namespace

ProcessReport replay(std::istream& in, Symbolizer& symbolizer, Listener* listener) {
  recording::Reader reader{in};
  Replay replay{recording::read_process(reader), symbolizer, listener};
  while (std::optional<recording::Record> record = reader.next()) {
    try {
      replay.add(std::move(*record));
    } catch (const recording::DecodeError& error) {
      reader.reject(error.what());
    }
  }
  return replay.finish(reader.damage());
}

}  // namespace gmt::reports
