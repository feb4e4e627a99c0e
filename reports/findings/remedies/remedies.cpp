#include "reports/findings/remedies/remedies.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "reports/frameworks/settings.h"
#include "reports/text/names.h"

namespace gmt::reports {
namespace {

using predict::Request;
using predict::Script;
using predict::Step;
using Kind = Step::Kind;
using tally::Lifetime;
using Trial = std::optional<RemedyTrial>;

// By request, the step before which it is freed, unless it has been by then.
using EarlyFrees = std::map<uint32_t, size_t>;

Trial with_early_frees(const Script& script, const EarlyFrees& frees, std::string text) {
  if (frees.empty()) return std::nullopt;
  std::multimap<size_t, uint32_t> by_step;
  for (const auto& [request, step] : frees) by_step.emplace(step, request);
  RemedyTrial trial{{.text = std::move(text)}, script};
  trial.script.steps.clear();
  std::vector<bool> is_gone(script.requests.size());
  auto next = by_step.begin();
  for (size_t at = 0; at < script.steps.size(); ++at) {
    for (; next != by_step.end() && next->first == at; ++next) {
      if (!is_gone[next->second]) trial.script.steps.push_back({Kind::kFree, next->second});
      is_gone[next->second] = true;
    }
    const Step step = script.steps[at];
    if (step.kind == Kind::kFree || step.kind == Kind::kFreeLater) {
      if (is_gone[step.index]) continue;
      is_gone[step.index] = true;
    }
    trial.script.steps.push_back(step);
  }
  return trial;
}

void for_each_request(const Script& script, auto visit) {
  for (size_t at = 0; at < script.steps.size(); ++at) {
    const auto [kind, index] = script.steps[at];
    if (kind == Kind::kAllocate) visit(at, index, script.requests[index]);
  }
}

// Each of the chosen requests is freed when its stack makes the next.
EarlyFrees all_but_the_latest(const Script& script, auto is_chosen) {
  EarlyFrees frees;
  std::unordered_map<Id, uint32_t> latest;
  for_each_request(script, [&](size_t at, uint32_t index, const Request& request) {
    if (!is_chosen(request)) return;
    if (const auto [last, is_first] = latest.try_emplace(request.stack, index); !is_first)
      frees[std::exchange(last->second, index)] = at;
  });
  return frees;
}

// The stacks that have such a Python frame. A function goes by the start of its name.
std::set<Id> stacks_through(const RemedySubject& subject, std::string_view file,
                            std::string_view function = {}) {
  const Catalog& catalog = subject.sites.catalog();
  std::set<Id> stacks;
  for (const auto& [id, stack] : catalog.stacks.all()) {
    const bool passes = std::ranges::any_of(stack.python_frames, [&](const recording::PythonFrame& frame) {
      if (frame.file == 0 || frame.function == 0) return false;
      const std::string_view name = catalog.texts.at(frame.function).text;
      return name.substr(name.rfind('.') + 1).starts_with(function) &&
             catalog.texts.at(frame.file).text.find(file) != std::string::npos;
    });
    if (passes) stacks.insert(id);
  }
  return stacks;
}

Trial expandable_segments(const RemedySubject& subject) {
  if (subject.script.settings.is_expandable) return std::nullopt;
  RemedyTrial trial{{.text = expandable_setting(subject.process)}, subject.script};
  trial.script.settings.is_expandable = true;
  return trial;
}

Trial shared_graph_pool(const RemedySubject& subject) {
  const std::vector<recording::CachePool>& pools = subject.script.pools;
  // The lower half of an id counts the pools that the program made, and those it has reason to keep apart.
  const auto is_a_graphs = [&](uint32_t pool) {
    return pools[pool].id != 0 && static_cast<uint32_t>(pools[pool].id) == 0;
  };
  std::map<uint64_t, uint32_t> first_by_stream;
  RemedyTrial trial{{.text = "one pool=torch.cuda.graph_pool_handle() for graphs that never run at once"},
                    subject.script};
  bool has_changed = false;
  for (Request& request : trial.script.requests) {
    if (!is_a_graphs(request.pool)) continue;
    const uint32_t first =
        first_by_stream.try_emplace(pools[request.pool].stream, request.pool).first->second;
    has_changed |= std::exchange(request.pool, first) != first;
  }
  return has_changed ? Trial{std::move(trial)} : std::nullopt;
}

// Adam's default takes the square roots of all second moments at once.
std::vector<uint32_t> adams_temporaries(const RemedySubject& subject) {
  const std::set<Id> stacks = stacks_through(subject, "/torch/optim/", "_multi_tensor_adam");
  const std::set<Id> of_adamax = stacks_through(subject, "/torch/optim/adamax.py");
  std::vector<uint32_t> requests;
  for_each_request(subject.script, [&](size_t /*at*/, uint32_t index, const Request& request) {
    if (stacks.contains(request.stack) && !of_adamax.contains(request.stack)) requests.push_back(index);
  });
  return requests;
}

bool is_of_request(Step step) { return step.kind == Kind::kAllocate || step.kind == Kind::kFree; }

Trial fused_optimizer(const RemedySubject& subject) {
  const std::vector<uint32_t> temporaries = adams_temporaries(subject);
  if (temporaries.empty()) return std::nullopt;
  RemedyTrial trial{{.text = "fused=True in the optimizer"}, subject.script};
  std::erase_if(trial.script.steps, [&](Step step) {
    return is_of_request(step) && std::ranges::binary_search(temporaries, step.index);
  });
  return trial;
}

// For one parameter after the other it makes a root and a quotient, and keeps the quotient until the next.
Trial looped_optimizer(const RemedySubject& subject) {
  const std::vector<uint32_t> temporaries = adams_temporaries(subject);
  if (temporaries.empty()) return std::nullopt;
  RemedyTrial trial{{.text = "foreach=False in the optimizer"}, subject.script};
  std::vector<Step>& steps = trial.script.steps;
  steps.clear();
  std::optional<uint32_t> kept;
  for (const Step step : subject.script.steps) {
    if (!is_of_request(step) || !std::ranges::binary_search(temporaries, step.index)) {
      steps.push_back(step);
      continue;
    }
    const std::optional<uint32_t> last = std::exchange(kept, std::nullopt);
    if (step.kind == Kind::kAllocate) {
      const auto root = static_cast<uint32_t>(trial.script.requests.size());
      trial.script.requests.push_back(subject.script.requests[step.index]);
      trial.copied_from.push_back(step.index);
      steps.insert(steps.end(), {{Kind::kAllocate, root}, step, {Kind::kFree, root}});
      kept = step.index;
    }
    if (last) steps.push_back({Kind::kFree, *last});
  }
  return trial;
}

// Each gradient is then copied into its bucket and dropped, as soon as its node has run.
Trial gradients_in_buckets(const RemedySubject& subject) {
  if (stacks_through(subject, "/torch/nn/parallel/distributed.py", "_ddp_init_helper").empty())
    return std::nullopt;
  EarlyFrees frees;
  for_each_request(subject.script, [&](size_t at, uint32_t index, const Request& request) {
    if (request.role == TensorRole::kGradients && request.life.has(Lifetime::kMadeInBackward) &&
        (request.life.has(Lifetime::kSawBackwardEdge) || request.life.has(Lifetime::kSawRefusal)))
      frees[index] = at + 1;
  });
  return with_early_frees(subject.script, frees, "gradient_as_bucket_view=True in DistributedDataParallel");
}

// The layers of a model share their stacks. Of those only one is left, without the inputs that a checkpoint
// keeps of each.
Trial checkpointing(const RemedySubject& subject) {
  if (!stacks_through(subject, "/torch/utils/checkpoint.py").empty()) return std::nullopt;
  const bool was_refused = subject.allocator.unrecovered_refusal() != nullptr;
  const auto is_saved = [&](const Request& request) {
    return request.role == TensorRole::kActivations &&
           (request.life.has(Lifetime::kSawBackwardEdge) ||
            (was_refused && subject.sites.roles.of_stack(request.stack).records_graph));
  };
  return with_early_frees(subject.script, all_but_the_latest(subject.script, is_saved),
                          "gradient checkpointing of each layer");
}

// The holder of what grew, or what an exception or a cycle kept at a refusal.
const TensorHolder* needless_holder(const AllocatorReport& allocator) {
  const RefusalReport* refusal = allocator.unrecovered_refusal();
  const CacheState* refused = refusal != nullptr ? &refusal->cache : nullptr;
  const std::optional<TensorGrowth>& growth = refused != nullptr ? refused->growth : allocator.growth;
  if (growth)
    return growth->replaces != true && !listed(growth->holders).empty() ? &listed(growth->holders).front()
                                                                        : nullptr;
  if (refused == nullptr) return nullptr;
  const std::span<const TensorHolder> holders = listed(refused->holders);
  const auto found = std::ranges::find_if(holders, [](const TensorHolder& holder) {
    return holder.kind == HolderKind::kTraceback || holder.kind == HolderKind::kGarbage;
  });
  return found != holders.end() ? &*found : nullptr;
}

// An exception holds each variable of its frames under a path of its own.
std::string_view keeper_of(std::string_view path) { return path.substr(0, path.find(".__traceback__")); }

Trial released_holder(const RemedySubject& subject) {
  const TensorHolder* holder = needless_holder(subject.allocator);
  if (holder == nullptr) return std::nullopt;
  const tally::Censuses& censuses = subject.sites.censuses();
  const auto is_its = [&](Id id) {
    const tally::Holding* holding = censuses.find(id);
    return holding != nullptr && holding->path != 0 &&
           keeper_of(subject.sites.holder_path(holding->path).value_or("")) == keeper_of(holder->path);
  };
  const auto is_held = [&](const Request& request) {
    return request.life.holding != 0
               ? is_its(request.life.holding)
               : std::ranges::any_of(censuses.of_stack(request.stack), is_its, &tally::Sighting::holding);
  };
  EarlyFrees frees = all_but_the_latest(subject.script, is_held);
  if (holder->kind == HolderKind::kTraceback || holder->kind == HolderKind::kGarbage) {
    std::vector<uint32_t> seen;
    size_t end = 0;
    for_each_request(subject.script, [&](size_t at, uint32_t index, const Request& request) {
      if (!is_its(request.life.holding)) return;
      seen.push_back(index);
      end = at + 1;
    });
    for (const uint32_t index : seen) frees.try_emplace(index, end);
  }
  return with_early_frees(subject.script, frees, fmt::format("{} released in time", keeper_of(holder->path)));
}

// A call is a row of requests from one stack. What was live before it and is dropped before the next can be
// given to a result of the same size. XLA may then need more scratch.
Trial donation(const RemedySubject& subject) {
  constexpr size_t kLeastCalls = 3;
  const Script& script = subject.script;
  struct Call {
    Id stack = 0;
    size_t step = 0;
    uint32_t first_request = 0;
    std::multiset<uint64_t> results;  // Their sizes.
  };
  std::optional<Call> call;
  bool has_ended = true;
  // By line, since the calls that compile a function have other stacks than the later ones.
  std::map<std::string, size_t> calls;
  std::map<std::string, EarlyFrees> frees;
  std::unordered_map<Id, std::string> places;
  const auto place_of = [&](Id stack) -> const std::string& {
    const auto [known, is_new] = places.try_emplace(stack);
    if (is_new) known->second = at_site(subject.sites.site(stack));
    return known->second;
  };
  for (size_t at = 0; at < script.steps.size(); ++at) {
    const auto [kind, index] = script.steps[at];
    if (!is_of_request(script.steps[at])) continue;
    const Request& request = script.requests[index];
    const bool is_scratch = request.life.has(Lifetime::kFreedInCall);
    if (kind == Kind::kAllocate) {
      if (std::exchange(has_ended, false) || !call || call->stack != request.stack) {
        call = Call{request.stack, at, index};
        ++calls[place_of(request.stack)];
      }
      if (!is_scratch) call->results.insert(request.bytes);
    } else if (call && !is_scratch) {
      has_ended = true;
      if (index < call->first_request && call->results.extract(request.bytes))
        frees[place_of(call->stack)][index] = call->step;
    }
  }
  const auto bytes_of = [&](const auto& entry) {
    uint64_t bytes = 0;
    for (const uint32_t index : entry.second | std::views::keys) bytes += script.requests[index].bytes;
    return calls[entry.first] >= kLeastCalls ? bytes : 0;
  };
  const auto best = std::ranges::max_element(frees, {}, bytes_of);
  if (best == frees.end() || bytes_of(*best) == 0) return std::nullopt;
  return with_early_frees(script, best->second,
                          "donate_argnums for the state that is replaced" + best->first);
}

struct RemedyRow {
  std::string_view id;
  std::string_view allocator;
  Trial (*apply)(const RemedySubject&);
  bool is_bound = false;
};

constexpr auto kRemedies = std::to_array<RemedyRow>({
    {"expandable-segments", "pytorch", expandable_segments},
    {"release-holder", "pytorch", released_holder},
    {"shared-graph-pool", "pytorch", shared_graph_pool},
    {"fused-optimizer", "pytorch", fused_optimizer},
    {"looped-optimizer", "pytorch", looped_optimizer},
    {"bucket-view", "pytorch", gradients_in_buckets},
    {"checkpointing", "pytorch", checkpointing, true},
    {"donation", "xla", donation, true},
});

}  // namespace

std::vector<RemedyTrial> trials_for(const RemedySubject& subject) {
  std::vector<RemedyTrial> trials;
  for (const RemedyRow& row : kRemedies) {
    Trial trial = row.allocator == subject.script.allocator ? row.apply(subject) : std::nullopt;
    if (!trial) continue;
    trial->remedy.id = row.id;
    trial->remedy.is_bound = row.is_bound;
    trials.push_back(std::move(*trial));
  }
  return trials;
}

void keep_worthwhile(std::vector<Remedy>& remedies, uint64_t peak_bytes, bool fits_without) {
  constexpr uint64_t kNotablePart = 50;
  std::erase_if(remedies, [&](const Remedy& remedy) {
    return (fits_without || remedy.fits != true) &&
           remedy.saving_bytes < std::max(peak_bytes / kNotablePart, 16 * kMiB);
  });
  std::ranges::stable_sort(remedies, {}, [](const Remedy& remedy) {
    return std::tuple{remedy.fits != true, remedy.is_bound, ~remedy.largest.value_or(0),
                      ~remedy.saving_bytes};
  });
}

}  // namespace gmt::reports
