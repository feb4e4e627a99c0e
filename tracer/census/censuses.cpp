#include "tracer/census/censuses.h"

#include <pthread.h>

#include <algorithm>
#include <new>

#include "base/cancellation.h"
#include "base/capture_request.h"
#include "base/scope_exit.h"
#include "tracer/process/blocked_signals.h"
#include "tracer/process/secrets.h"
#include "tracer/session.h"
#include "tracer/stacks/python_exit_gate.h"

namespace gmt::tracer {
namespace {

// In parts, since the variable in `next_token(): logits` would pass for the value of a token.
std::string masked_path(std::string_view path) {
  constexpr std::string_view kAfterFunction = "(): ";
  const size_t end = path.find(kAfterFunction);
  if (end == std::string_view::npos) return mask_secrets(path);
  return mask_secrets(path.substr(0, end)).append(kAfterFunction) +
         masked_path(path.substr(end + kAfterFunction.size()));
}

}  // namespace

void Censuses::start(recording::Census::Framework framework) {
  if (mode_ == Holders::kOff || has_started_) return;
  if (framework == recording::Census::kPytorch && !PythonApi::find_pytorch_bindings()) return;
  if (framework == recording::Census::kJax && !PythonApi::has_jax_bindings()) return;
  if (has_started_.exchange(true)) return;
  const auto decline = [&](const char* problem) {
    recorder_.append(recording::Census{.time_ns = recorder_.now_ns(), .problem = problem});
  };
  const std::optional<PythonApi> python = PythonApi::find();
  if (!python) return decline("it has not been checked with this version or build of Python");
  python_ = *python;
  start_ = Clock::now();
  is_on_ = true;
  const BlockedSignals blocked;
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, serve, this) == 0) {
    pthread_detach(thread);
  } else {
    is_on_ = false;
    decline("its thread could not be started");
  }
}

void Censuses::note_buffer(int64_t bytes) {
  Activity& activity = activities_.back();
  const auto change = static_cast<uint64_t>(bytes);
  const uint64_t live_bytes = activity.live_bytes.fetch_add(change, kRelaxed) + change;
  activity.events.fetch_add(1, kRelaxed);
  if (live_bytes < activity.floor_bytes.load(kRelaxed)) activity.floor_bytes.store(live_bytes, kRelaxed);
  const uint64_t height_bytes = height_bytes_.load(kRelaxed);
  if (live_bytes > height_bytes) height_bytes_.store(live_bytes, kRelaxed);
  if (live_bytes < height_bytes - height_bytes / 5) left_height_bytes_.store(height_bytes, kRelaxed);
}

// To Python this is a daemon thread, which it may end inside take_gil() with pthread_exit. So no frame here
// has anything to destroy or catch.
void* Censuses::serve(void* censuses) {
  pthread_setname_np(pthread_self(), "gpumemtrace-who");
  Censuses& self = *static_cast<Censuses*>(censuses);
  while (void* state = self.wait_for_turn()) {
    self.python_.take_gil(state);
    self.take_turn();
    self.python_.clear_state(state);
    self.python_.delete_state_and_drop_gil();
  }
  self.is_on_ = false;
  return nullptr;
}

// Returns a new state for this thread, or null if there will be no more censuses. The state lasts for one
// census, so that a program which ends its interpreter and starts another leaves us none that is stale.
void* Censuses::wait_for_turn() noexcept try {
  using std::chrono::milliseconds;
  std::unique_lock lock{mutex_};
  while (waiting_refusals_ == 0 || served_refusal_ == last_refusal_) {
    const CensusSchedule::Time nap = mode_ == Holders::kConstantly ? 2 * last_pause_ : age() / 50;
    changed_.wait_for(lock, std::clamp<CensusSchedule::Time>(nap, milliseconds{5}, milliseconds{250}));
    const Session* session = Session::active();
    if (!is_on_ || session == nullptr || session->is_exiting()) return nullptr;
    if (is_due() || cells_.is_due()) break;
  }
  lock.unlock();
  const PythonExitGate gate{python_.runtime};
  if (!is_on_ || !gate.is_open() || python_.is_initialized() == 0) return nullptr;
  return python_.new_state(python_.main_interpreter());
} catch (const std::exception&) {
  return nullptr;
}

bool Censuses::is_asked() {
  if (Clock::now() - last_look_ < std::chrono::milliseconds{200}) return false;
  last_look_ = Clock::now();
  const auto request = read_capture_request(census_request_path(recorder_.writer().path()), std::nullopt);
  return request && std::exchange(last_request_, request->id) != request->id;
}

bool Censuses::is_due() {
  if (is_asked()) {
    planned_ = Reason::kAsked;
    return true;
  }
  if (mode_ == Holders::kConstantly) {
    constexpr uint64_t kTurnsForWhole = 16;
    planned_ = ++turns_ % kTurnsForWhole == 0 ? Reason::kAsked : Reason::kStride;
    return true;
  }
  if (schedule_.admits_pool(age(), pool_bytes_.load(kRelaxed))) {
    planned_ = Reason::kGrowth;
    return is_pool_due_ = true;
  }
  if (schedule_.admits_fall(age(), left_height_bytes_.load(kRelaxed))) {
    planned_ = Reason::kStride;
    return true;
  }
  uint64_t events = 0;
  for (const Activity& activity : activities_) events += activity.events.load(kRelaxed);
  if (events == 0 || !schedule_.ends_epoch(age(), events)) return false;
  uint64_t floor_bytes = 0;
  for (Activity& activity : activities_)
    floor_bytes += activity.floor_bytes.exchange(activity.live_bytes.load(kRelaxed), kRelaxed);
  planned_ = schedule_.end_epoch(age(), events, floor_bytes);
  return planned_.has_value();
}

void Censuses::take_turn() noexcept {
  std::unique_lock lock{mutex_};
  const uint64_t refusal = last_refusal_;
  std::optional<Reason> reason = std::exchange(planned_, std::nullopt);
  if (waiting_refusals_ > 0 && refusal != served_refusal_) {
    // Whoever asked looks for an answer of its own.
    if (reason == Reason::kAsked) last_request_.clear();
    reason = Reason::kRefusal;
  }
  const bool needs_whole =
      std::exchange(is_pool_due_, false) || reason == Reason::kRefusal || reason == Reason::kAsked;
  has_gil_ = true;
  const CensusSchedule::Time begin = age();
  lock.unlock();
  if (Session* session = Session::active()) {
    session->guard([&] {
      cells_.record(python_, recorder_);
      if (reason) take(*reason, needs_whole);
    });
  }
  lock.lock();
  has_gil_ = false;
  last_pause_ = age() - begin;
  served_refusal_ = refusal;
  changed_.notify_all();
}

bool Censuses::take_at_refusal() {
  constexpr std::chrono::milliseconds kPatience{500};
  constexpr int kMaxWaits = 40;
  if (!is_on_ || python_.runtime.is_finalizing() != 0) return true;
  const NoCancellation no_cancellation;
  std::unique_lock lock{mutex_};
  if (!schedule_.admits_refusal(age()) && mode_ != Holders::kConstantly) return true;
  if (python_.is_held()) {
    lock.unlock();
    take(Reason::kRefusal, true);
    return true;
  }
  const uint64_t refusal = ++last_refusal_;
  const auto is_served = [&] { return served_refusal_ >= refusal; };
  ++waiting_refusals_;
  changed_.notify_all();
  // A census that has the GIL needs nothing that this thread holds, so it is worth waiting for.
  for (int waits = 1; !changed_.wait_for(lock, kPatience, is_served) && has_gil_ && waits < kMaxWaits;)
    ++waits;
  --waiting_refusals_;
  return is_served();
}

[[gnu::noinline]] void Censuses::note_reuse(uint64_t address) {
  const std::lock_guard lock{reuse_mutex_};
  reused_.push_back(address);
}

uint64_t Censuses::live_bytes() const {
  uint64_t bytes = 0;
  for (const Activity& activity : activities_) bytes += activity.live_bytes.load(kRelaxed);
  return bytes;
}

FoundHolders Censuses::look(Depth depth, recording::Census& census, CensusBounds& bounds) {
  PythonApi python = python_;
  python.pytorch_bindings = PythonApi::find_pytorch_bindings().value_or(Extent{});
  const CensusHooks hooks{[&](uint64_t address) { return may_be_traced(address); },
                          [&] {
                            const std::lock_guard lock{reuse_mutex_};
                            reused_.clear();
                            is_reading_addresses_ = true;
                          }};
  try {
    return find_holders(python, depth, hooks, bounds);
  } catch (const Unsupported& error) {
    census.problem = mask_secrets(error.what());
    is_on_ = false;
  } catch (const GaveUp& error) {
    census.problem = error.what();
  } catch (const std::bad_alloc&) {
    census.problem = "the host had no memory for it";
  }
  return {};
}

// The GIL is held until the census is recorded, so that no tensor which Python holds is freed before.
void Censuses::take(Reason reason, bool needs_whole) {
  const CensusSchedule::Time begin = age();
  const ScopeExit end_reading{[&] { is_reading_addresses_ = false; }};
  recording::Census census{.reason = reason};
  CensusBounds bounds;
  FoundHolders found;
  // What a thread without the GIL makes meanwhile cannot have a holder yet.
  const auto unheld_bytes = [&, earlier_bytes = live_bytes()] {
    uint64_t bytes = std::min(earlier_bytes, live_bytes());
    for (const Holder& holder : found.holders) {
      if (holder.pool_device) continue;
      for (const HeldMemory& memory : holder.memory) bytes -= std::min(bytes, memory.bytes);
    }
    return bytes;
  };

  if (!needs_whole) {
    found = look(Depth::kQuick, census, bounds);
    const std::lock_guard lock{mutex_};
    schedule_.note_quick(age(), bounds.spent());
    needs_whole = census.problem.empty() && schedule_.admits_whole(age(), live_bytes(), unheld_bytes());
  }
  if (needs_whole) {
    const CensusSchedule::Time quick = bounds.spent();
    found = look(Depth::kWhole, census, bounds);
    const std::lock_guard lock{mutex_};
    schedule_.note_whole(bounds.spent() - quick, reason, unheld_bytes());
  }
  census.is_whole = needs_whole;
  census.frameworks = found.frameworks;
  census.objects = bounds.objects();
  census.pause_ns = static_cast<uint64_t>((age() - begin).count());
  if (Session::active() != nullptr) record(std::move(census), found);
}

void Censuses::record(recording::Census census, const FoundHolders& found) {
  const std::vector<Holder>& holders = found.holders;
  // With their holdings, these are far from the most that a record can have.
  constexpr size_t kMaxAddresses = 1024;
  std::vector<recording::Holding> named;
  named.reserve(holders.size());
  for (const Holder& holder : holders) {
    named.push_back({recorder_.text(masked_path(holder.path)), holder.traits,
                     holder.dtype.empty() ? 0 : recorder_.text(holder.dtype), holder.shape});
    named.back().device = holder.pool_device.value_or(0);
  }
  for (const auto& [name, path] : found.modules) {
    if (census.modules.size() == kMaxAddresses) break;
    census.modules.push_back(
        {recorder_.text(mask_secrets(name)), path.empty() ? 0 : recorder_.text(masked_path(path))});
  }

  // An allocation waits here, so it is either left out or recorded after the census.
  const std::lock_guard lock{reuse_mutex_};
  std::ranges::sort(reused_);
  census.time_ns = recorder_.now_ns();
  size_t addresses = 0;
  for (size_t index = 0; index < holders.size(); ++index) {
    bool is_begun = false;
    for (const HeldMemory& memory : holders[index].memory) {
      if (std::ranges::binary_search(reused_, memory.address)) continue;
      if (addresses++ == kMaxAddresses) {
        recorder_.append(census);
        census.holdings.clear();
        census.modules.clear();
        addresses = 1;
        is_begun = false;
      }
      if (!std::exchange(is_begun, true)) census.holdings.push_back(named[index]);
      census.holdings.back().addresses.push_back(memory.address);
      census.holdings.back().viewed_bytes += memory.viewed_bytes;
      if (holders[index].pool_device) census.holdings.back().pooled_bytes += memory.bytes;
    }
  }
  recorder_.append(census);
}

}  // namespace gmt::tracer
