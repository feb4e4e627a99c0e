#include "tracer/census/heap_walk.h"

#include <algorithm>
#include <string_view>

namespace gmt::tracer {
namespace {

bool is_users_file(std::string_view file) {
  constexpr auto kLibraries = std::to_array<std::string_view>(
      {"/site-packages/", "/dist-packages/", "/lib/python3.", "/lib64/python3.", "<frozen "});
  return !file.empty() && std::ranges::none_of(kLibraries, [&](std::string_view part) {
    return file.find(part) != std::string_view::npos;
  });
}

}  // namespace

inline HeapWalk::Seen::Bits& HeapWalk::Seen::bits_near(Object object) {
  const uintptr_t region = object / kRegionBytes;
  auto& [known, bits] = recent_[region % recent_.size()];
  if (bits == nullptr || known != region) bits = &regions_[known = region];
  return *bits;
}

inline bool HeapWalk::Seen::add(Object object) {
  auto bit = bits_near(object)[bit_of(object)];
  if (bit) return false;
  bit = true;
  return true;
}

HeapWalk::HeapWalk(PythonHeap& heap, Depth depth, CensusBounds& bounds) : heap_{heap}, bounds_{bounds} {
  const std::vector<PythonHeap::Frame> frames = heap_.running_frames();
  const std::vector<Namespace> namespaces = find_namespaces(frames);
  walk_namespaces(namespaces, Tier::kUsersGlobals);
  walk_frames(frames, Tier::kUsersFrames);
  walk_frames(frames, Tier::kLibraryFrames);
  if (depth == Depth::kWhole) walk_namespaces(namespaces, Tier::kLibraryGlobals);
  walk_detours();
  if (depth == Depth::kWhole) walk_unreached();
}

// They count as seen from the start, so that no path leads through a function into its module.
std::vector<HeapWalk::Namespace> HeapWalk::find_namespaces(const std::vector<PythonHeap::Frame>& frames) {
  std::vector<Namespace> found;
  heap_.for_each_item(heap_.modules(), [&](Object key, Object module) {
    const Object dict = heap_.kind_of(module).is == ObjectKind::Is::kModule ? heap_.namespace_of(module) : 0;
    if (dict == 0 || !seen_.add(dict)) return;
    const std::string name = heap_.unicode_of(key);
    const bool is_main = name == "__main__" || name == "__mp_main__";
    const bool is_users = is_main || is_users_file(heap_.unicode_of(heap_.item(dict, "__file__")));
    found.insert(is_main ? found.begin() : found.end(), {dict, is_main ? "" : name, is_users});
    if (is_users) users_modules_.insert(name);
  });
  // runpy and exec give a program globals that are no module's.
  for (const PythonHeap::Frame& frame : frames) {
    if (frame.globals != 0 && is_users_file(heap_.file_of(frame)) && seen_.add(frame.globals))
      found.push_back({frame.globals, "", true});
  }
  return found;
}

void HeapWalk::walk_namespaces(const std::vector<Namespace>& namespaces, Tier tier) {
  tier_ = tier;
  for (const Namespace& each : namespaces) {
    if (each.is_users != (tier == Tier::kUsersGlobals)) continue;
    steps_.push_back({each.dict, static_cast<uint32_t>(roots_.size()), tier, true});
    roots_.push_back({.name = each.name, .is_namespace = true});
  }
  spread();
}

// One frame at a time, since what an outer one holds outlives the calls that it makes.
void HeapWalk::walk_frames(const std::vector<PythonHeap::Frame>& frames, Tier tier) {
  tier_ = tier;
  for (const PythonHeap::Frame& frame : frames) {
    if (is_users_file(heap_.file_of(frame)) != (tier == Tier::kUsersFrames)) continue;
    const std::string function = heap_.function_of(frame) + "(): ";
    heap_.for_each_local(frame, [&](std::string_view name, Object value) {
      if (heap_.kind_of(value).is != ObjectKind::Is::kModule)
        add_root(value, {.name = function + std::string{name}, .is_local = true});
    });
    spread();
  }
}

void HeapWalk::walk_detours() {
  tier_ = Tier::kDetours;
  for (const Step& step : detours_) reach(step);
  spread();
  for (const Object exception : heap_.handled_exceptions())
    add_root(exception, {"(the " + std::string{PythonHeap::type_name(exception)} + " being handled)"});
  spread();
}

// As in the collector, an object with more references than the others account for is held from outside.
// A reference that we do not follow can thus hide garbage, but never make a live object look like it.
void HeapWalk::walk_unreached() {
  std::vector<Object> unreached;
  bool has_tensor = false;
  heap_.for_each_tracked([&](Object object) {
    bounds_.count_step();
    if (seen_.has(object)) return;
    unreached.push_back(object);
    has_tensor = has_tensor || heap_.kind_of(object).is == ObjectKind::Is::kTensor;
  });
  if (!has_tensor) return;

  std::vector<Object> inner;
  for (const Object object : unreached) {
    bounds_.count_step();
    referents_.clear();
    heap_.add_referents(object, referents_);
    std::ranges::copy_if(referents_, std::back_inserter(inner),
                         [&](Object referent) { return !seen_.has(referent); });
  }
  std::ranges::sort(inner);
  const auto begin_at = [&](Object object, const char* what) {
    add_root(object, {what + std::string{PythonHeap::type_name(object)} + ")"});
    spread();
  };
  tier_ = Tier::kUnnamed;
  for (const Object object : unreached) {
    bounds_.count_step();
    if (!seen_.has(object) &&
        PythonHeap::references_to(object) > std::ranges::equal_range(inner, object).size())
      begin_at(object, "(unnamed ");
  }
  // Any member of a cycle leads to the others, and an instance of a class says most.
  tier_ = Tier::kGarbage;
  using Is = ObjectKind::Is;
  const auto preference = [&](Object object) {
    const Is is = heap_.kind_of(object).is;
    return is == Is::kOther ? 0 : is == Is::kTensor ? 2 : 1;
  };
  for (const int wanted : {0, 1, 2}) {
    for (const Object object : unreached) {
      if (!seen_.has(object) && preference(object) == wanted) begin_at(object, "(unreachable ");
    }
  }
}

void HeapWalk::add_root(Object object, Root root) {
  const size_t before = steps_.size() + detours_.size();
  reach({.object = object, .from = static_cast<uint32_t>(roots_.size()), .is_root = true});
  if (steps_.size() + detours_.size() != before) roots_.push_back(std::move(root));
}

inline void HeapWalk::reach(Step step) {
  using Is = ObjectKind::Is;
  const ObjectKind kind = heap_.kind_of(step.object);
  const Is is = kind.is;
  if (tier_ < Tier::kDetours && (is == Is::kTraceback || is == Is::kFrame || is == Is::kFunctionCache))
    return detours_.push_back(step);
  step.tier = tier_;
  step.is_method = is == Is::kMethod;
  step.is_repeat = !seen_.add(step.object);
  if (is == Is::kTensor) {
    tensors_.push_back(static_cast<uint32_t>(steps_.size()));
  } else if (step.is_repeat) {
    return;
  } else if (kind.role == ObjectKind::Role::kModel && tier_ < Tier::kLibraryGlobals) {
    models_.push_back(static_cast<uint32_t>(steps_.size()));
  }
  bounds_.count_object();
  steps_.push_back(step);
}

// A module is a root of its own. A class goes by its name in its module, and not by its instances.
inline bool HeapWalk::is_followed(Object holder, Object referent) {
  using Is = ObjectKind::Is;
  const Is is = heap_.kind_of(referent).is;
  if (tier_ >= Tier::kUnnamed || (is != Is::kModule && is != Is::kType)) return true;
  if (is == Is::kModule || heap_.kind_of(holder).is != Is::kDict) return false;
  return tier_ == Tier::kLibraryGlobals || users_modules_.contains(heap_.module_of_class(referent));
}

inline void HeapWalk::spread_from(size_t index) {
  const Object object = steps_[index].object;
  referents_.clear();
  heap_.add_referents(object, referents_);
  for (const Object referent : referents_) {
    bounds_.count_step();
    if (is_followed(object, referent)) reach({.object = referent, .from = static_cast<uint32_t>(index)});
  }
}

// A bound method is often the shortest way to its object, but nobody knows the object by that name.
void HeapWalk::spread() {
  while (spread_steps_ < steps_.size()) {
    std::vector<size_t> methods;
    for (; spread_steps_ < steps_.size(); ++spread_steps_) {
      const Step& step = steps_[spread_steps_];
      if (step.is_repeat) continue;
      if (step.is_method) {
        methods.push_back(spread_steps_);
      } else {
        spread_from(spread_steps_);
      }
    }
    for (const size_t index : methods) spread_from(index);
  }
}

}  // namespace gmt::tracer
