#include "reports/fit/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "reports/findings/remedies/remedies.h"
#include "reports/fit/scaled_script.h"
#include "reports/fit/varied_value.h"
#include "reports/predict/replay.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace {

constexpr uint64_t kLargestValue = UINT32_MAX;

// What the process may hold on the card that is asked about, and what it holds there outside its script.
struct Room {
  uint64_t limit_bytes = 0;
  uint64_t local_memory_bytes = 0;
  uint64_t other_bytes = 0;
  Count cap_bytes;  // The allocator's own, if that is what it meets first.

  [[nodiscard]] uint64_t outside_bytes() const { return local_memory_bytes + other_bytes; }
  [[nodiscard]] predict::Limits limits() const {
    return {.room_bytes = limit_bytes - std::min(limit_bytes, outside_bytes()),
            .cap_bytes = cap_bytes.value_or(UINT64_MAX)};
  }
};

Count cap_of(const FitRun& run) { return run.allocator != nullptr ? run.allocator->cap_bytes : std::nullopt; }

Room room_for(const FitRun& run, const FitQuestion& question) {
  const Count total_bytes = question.gpu ? question.gpu->memory_bytes : run.device->total_bytes;
  if (!question.memory_bytes && total_bytes < kMarginBytes)
    throw InputError{"the card's memory is not known; give --memory"};
  Room room{question.memory_bytes.value_or(total_bytes.value_or(0) - kMarginBytes), run.local_memory_bytes,
            run.other_bytes};
  const uint64_t threads = run.device->sms.value_or(0) * run.device->threads_per_sm.value_or(0);
  if (question.gpu && threads != 0)
    room.local_memory_bytes =
        rounded_up(room.local_memory_bytes / threads * question.gpu->resident_threads(), kPageBytes);
  // A cap is how people imitate a smaller card, so a question that names the room replaces it.
  if (const Count cap_bytes = cap_of(run);
      cap_bytes && !question.gpu && !question.memory_bytes && *cap_bytes < room.limits().room_bytes)
    room.cap_bytes = cap_bytes;
  return room;
}

// One script, the recorded one or a remedy's, at any value.
class Predictor {
 public:
  // `scaled` is null for a single run.
  Predictor(predict::Script script, std::vector<uint32_t> copied_from, const ScaledScript* scaled,
            const Room& room)
      : script_{std::move(script)}, copied_from_{std::move(copied_from)}, scaled_{scaled}, room_{room} {}

  const predict::Script& script_at(Count value) {
    if (value && scaled_ != nullptr) scaled_->resize(script_, *value, copied_from_);
    return script_;
  }

  bool fits(Count value) {
    const auto [known, is_new] = fits_.try_emplace(value);
    if (is_new) known->second = predict::replay(script_at(value), limits_at(value)).fits;
    return known->second;
  }

  predict::Outcome outcome_at(Count value) {
    predict::Outcome outcome = predict::replay(script_at(value), limits_at(value));
    if (outcome.fits) return outcome;
    outcome = predict::replay(script_);
    outcome.fits = false;
    return outcome;
  }

  Prediction at(Count value) {
    const predict::Outcome outcome = outcome_at(value);
    return {value, outcome.peak_live_bytes, outcome.peak_reserved_bytes,
            outcome.peak_reserved_bytes + room_.outside_bytes(), outcome.fits};
  }

  uint64_t unlimited_bytes(Count value) { return predict::replay(script_at(value)).peak_reserved_bytes; }

  // A size can fail where a larger one fits, since they leave other holes. So the search goes back down from
  // a failure, until enough values in a row fit.
  Count largest(uint64_t guess) {
    constexpr int kInARow = 8;
    constexpr uint64_t kFinestPart = 200;
    uint64_t low = 0;
    uint64_t high = std::max<uint64_t>(guess, 1);
    while (fits(high)) {
      if (high == kLargestValue) return high;
      low = std::exchange(high, std::min(2 * high, kLargestValue));
    }
    for (;;) {
      while (high - low > 1) {
        const uint64_t middle = low + (high - low) / 2;
        (fits(middle) ? low : high) = middle;
      }
      const uint64_t stride = std::max<uint64_t>(low / kFinestPart, 1);
      int in_a_row = 1;
      for (high = low; in_a_row < kInARow && high > stride && fits(high -= stride);) ++in_a_row;
      if (high == 0 || fits(high)) return known(low);
      low = high - std::min(high, stride);
      while (low > 0 && !fits(low)) low = (high = low) - std::min(low, stride);
    }
  }

 private:
  [[nodiscard]] predict::Limits limits_at(Count value) const {
    predict::Limits limits = room_.limits();
    if (!value || scaled_ == nullptr) return limits;
    limits.room_bytes -= scaled_->spare_bytes(limits.room_bytes, *value);
    if (room_.cap_bytes) limits.cap_bytes -= scaled_->spare_bytes(limits.cap_bytes, *value);
    return limits;
  }

  predict::Script script_;
  std::vector<uint32_t> copied_from_;
  const ScaledScript* scaled_;
  Room room_;
  std::map<Count, bool> fits_;
};

// By value. Of repeats, the one that took the most is left.
Text order_by_value(std::vector<FitRun>& runs, const Text& given_name) {
  Text name = given_name;
  if (!name) {
    std::vector<Command> commands;
    commands.reserve(runs.size());
    for (const FitRun& run : runs) commands.push_back(run.replayed->process().command);
    const VariedValue varied = varied_value_in(commands);
    for (size_t run = 0; run < varied.values.size(); ++run) runs[run].value = varied.values[run];
    name = known(varied.name);
  }
  std::ranges::stable_sort(runs, {},
                           [](const FitRun& run) { return std::pair{run.value, ~run.device->peak_bytes}; });
  runs.erase(std::ranges::unique(runs, {}, &FitRun::value).begin(), runs.end());
  return runs.size() > 1 ? name : std::nullopt;
}

void check_comparable(std::span<const FitRun> runs) {
  for (const FitRun& run : runs) {
    if (run.ran_out)
      throw InputError{fmt::format(
          "{}: the run at {} ran out of memory, so it does not show all that it needs; use smaller values",
          run.path.string(), run.value)};
    if (run.script.model != runs.back().script.model)
      throw InputError{
          fmt::format("{} and {} use different allocators", run.path.string(), runs.back().path.string())};
  }
}

std::vector<PredictedLine> ledger_of(Predictor& plain, const Prediction& answer, const FitRun& run,
                                     const Room& room) {
  const size_t peak_step = plain.outcome_at(answer.value).peak_step;
  const predict::Script& script = plain.script_at(answer.value);
  std::map<std::pair<TensorRole, Id>, uint64_t> by_stack;
  uint64_t free_bytes = answer.peak_reserved_bytes;
  for (const uint32_t index : predict::live_after(script, peak_step)) {
    const predict::Request& request = script.requests[index];
    by_stack[{request.role, request.stack}] += request.bytes;
    free_bytes -= request.bytes;
  }
  std::map<std::pair<std::string, std::optional<Site>>, uint64_t> sums{
      {{"free", {}}, free_bytes},
      {{"local_memory", {}}, room.local_memory_bytes},
      {{"outside", {}}, room.other_bytes}};
  for (const auto& [key, bytes] : by_stack)
    sums[{std::string{run.allocator != nullptr ? name_of(key.first) : "allocations"},
          run.replayed->sites().site(key.second)}] += bytes;
  std::vector<PredictedLine> ledger;
  for (const auto& [key, bytes] : sums) {
    if (bytes > 0) ledger.push_back({key.first, bytes, key.second});
  }
  std::ranges::stable_sort(ledger, std::greater{}, &PredictedLine::bytes);
  return ledger;
}

std::vector<Remedy> remedies_of(const Fit& fit, Predictor& plain, const FitRun& run,
                                const ScaledScript* scaled, const Room& room) {
  if (run.allocator == nullptr) return {};
  const Count value = fit.answer.value;
  const uint64_t peak_bytes = plain.unlimited_bytes(value);
  std::vector<Remedy> remedies;
  for (auto& [remedy, script, copied_from] :
       trials_for({run.script, run.replayed->process(), *run.allocator, run.replayed->sites()})) {
    Predictor changed{std::move(script), std::move(copied_from), scaled, room};
    remedy.saving_bytes = peak_bytes - std::min(peak_bytes, changed.unlimited_bytes(value));
    remedy.fits = changed.fits(value);
    if (scaled != nullptr) remedy.largest = changed.largest(fit.largest.value_or(0) + 1);
    if (scaled == nullptr || remedy.largest >= fit.largest) remedies.push_back(std::move(remedy));
  }
  keep_worthwhile(remedies, peak_bytes, fit.fits);
  return remedies;
}

std::vector<std::string> notes_on(const Fit& fit, const FitRun& run, const FitQuestion& question,
                                  const ScaledScript* scaled) {
  std::vector<std::string> notes;
  const ProcessReport& process = run.replayed->process();
  if (question.gpu) {
    notes.push_back(
        fmt::format("Assumed from the recorded {}: the {} of context, code and libraries, and the kernels "
                    "and workspaces that the libraries chose.",
                    run.device->name.value_or("card"), size_text(run.other_bytes)));
  } else if (scaled != nullptr) {
    notes.push_back(fmt::format("Assumed not to grow: the {} of context, local memory, code and libraries.",
                                size_text(run.other_bytes + run.local_memory_bytes)));
  }
  if (const Count cap_bytes = cap_of(run); cap_bytes && (question.gpu || question.memory_bytes))
    notes.push_back(fmt::format("The program caps PyTorch's cache at {}, which is assumed to be lifted.",
                                size_text(*cap_bytes)));
  if (fit.cap_bytes) notes.emplace_back("To predict without the cap, give --gpu or --memory.");
  if (fit.recorded.size() == 2)
    notes.emplace_back("Two runs cannot show a square, such as attention's in the length. Add a third.");
  if (scaled != nullptr && scaled->irregular_bytes() >= kMiB)
    notes.push_back(fmt::format("{} of the peak follows no formula, and is assumed to stay as it was at {}.",
                                size_text(scaled->irregular_bytes()), run.value));
  if (scaled != nullptr && scaled->spare_bytes(fit.limit_bytes, fit.answer.value.value_or(0)) > 0)
    notes.emplace_back(
        "1% of the room is kept back, for workspaces that a library takes only at larger sizes.");
  if (scaled != nullptr && !run.script.has_exact_sizes)
    notes.emplace_back("The recording lacks the sizes that were asked for, so a small square can be missed.");
  if (run.ran_out) notes.emplace_back("The run ended in a refusal, so it may need more than this.");
  if ((run.allocator != nullptr && run.allocator->growth) || !process.piles.empty())
    notes.emplace_back(
        "Its memory was still growing at the end, so a longer run needs more; see `gpumemtrace report`.");
  if (process.exit && process.exit->status.value_or(0) != 0 && !run.ran_out && !question.varied)
    notes.emplace_back("The program failed, so the run may not show all that it needs.");
  return notes;
}

// The recorded values, the answer, the first that fails, and a few between.
std::set<uint64_t> values_to_show(const Fit& fit) {
  constexpr uint64_t kParts = 4;
  std::set<uint64_t> values{fit.recorded.begin(), fit.recorded.end()};
  const uint64_t largest = fit.largest.value_or(0);
  for (uint64_t part = 1; part <= kParts; ++part)
    values.insert(std::max<uint64_t>(largest * part / kParts, 1));
  values.insert({largest + 1, fit.answer.value.value_or(1)});
  return values;
}

}  // namespace

Fit fit(std::vector<FitRun> runs, const FitQuestion& question) {
  Fit result{.varied = order_by_value(runs, question.varied)};
  const FitRun& run = runs.back();
  const Room room = room_for(run, question);
  result.limit_bytes = room.cap_bytes ? *room.cap_bytes + room.outside_bytes() : room.limit_bytes;
  result.cap_bytes = room.cap_bytes;
  if (!question.memory_bytes) result.gpu = question.gpu ? question.gpu->name : run.device->name;
  std::optional<ScaledScript> scaling;
  if (result.varied) {
    check_comparable(runs);
    scaling.emplace(runs);
  } else if (question.at) {
    throw InputError{"--at needs runs at two or more values"};
  }
  const ScaledScript* scaled = scaling ? &*scaling : nullptr;
  Predictor plain{run.script, {}, scaled, room};
  if (scaled != nullptr) {
    for (const FitRun& each : runs) result.recorded.push_back(each.value);
    result.largest = plain.largest(run.value);
    if (result.largest == kLargestValue)
      throw InputError{
          fmt::format("nothing can be predicted, because no allocation grows with {} in these runs",
                      result.varied.value_or(""))};
    result.answer = plain.at(question.at.value_or(result.largest.value_or(1)));
    for (const uint64_t value : values_to_show(result)) result.predictions.push_back(plain.at(value));
  } else {
    result.predictions = {result.answer = plain.at(std::nullopt)};
    if (run.ran_out && result.answer.fits) {
      throw InputError{
          fmt::format("{}: the run ran out of memory, so it shows only that it needs {} or more; record it "
                      "with more room, or at smaller sizes",
                      run.path.string(), size_text(result.answer.peak_live_bytes + room.outside_bytes()))};
    }
  }
  result.fits = result.answer.fits;
  result.ledger = ledger_of(plain, result.answer, run, room);
  result.remedies = remedies_of(result, plain, run, scaled, room);
  result.notes = notes_on(result, run, question, scaled);
  return result;
}

}  // namespace gmt::reports
