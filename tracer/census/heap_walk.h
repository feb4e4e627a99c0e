// Finds a way to every Python object, breadth first, from the roots that a person would recognise best.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "tracer/census/bounds.h"
#include "tracer/census/python_heap.h"

namespace gmt::tracer {

// In the order in which they are walked.
enum class Tier : uint8_t {
  kUsersGlobals,
  kUsersFrames,
  kLibraryFrames,
  kLibraryGlobals,
  // What lies behind a traceback or a function's cache. Those often refer to what has a better name.
  kDetours,
  kUnnamed,  // Native code holds it, or an expression that is being evaluated.
  kGarbage,
};

// Most objects are the libraries' functions and classes, and those seldom hold a tensor.
enum class Depth : uint8_t {
  kQuick,  // Without the libraries' globals, and without what no root leads to.
  kWhole,
};

class HeapWalk {
 public:
  struct Step {
    Object object = 0;
    uint32_t from = 0;  // An earlier step, or one of roots().
    Tier tier = Tier::kUsersGlobals;
    bool is_root = false;
    bool is_repeat = false;
    bool is_method = false;
  };

  struct Root {
    std::string name;
    bool is_namespace = false;
    bool is_local = false;
  };

  // Walks. Throws GaveUp.
  HeapWalk(PythonHeap& heap, Depth depth, CensusBounds& bounds);

  [[nodiscard]] const std::deque<Step>& steps() const { return steps_; }
  [[nodiscard]] const std::vector<Root>& roots() const { return roots_; }
  // The steps that end at a tensor. Unlike other objects, it has one for each reference to it.
  [[nodiscard]] const std::vector<uint32_t>& tensors() const { return tensors_; }
  // Those that end at a torch.nn.Module.
  [[nodiscard]] const std::vector<uint32_t>& models() const { return models_; }

 private:
  // A bit for each address. Objects that were made together share a cache line, as in no hash table.
  class Seen {
   public:
    // Whether it is new.
    bool add(Object object);
    bool has(Object object) { return bits_near(object)[bit_of(object)]; }

   private:
    static constexpr uintptr_t kRegionBytes = 1 << 18;
    static constexpr uintptr_t kLeastObjectBytes = 16;
    using Bits = std::bitset<kRegionBytes / kLeastObjectBytes>;

    static size_t bit_of(Object object) { return object % kRegionBytes / kLeastObjectBytes; }
    Bits& bits_near(Object object);

    std::unordered_map<uintptr_t, Bits> regions_;
    std::array<std::pair<uintptr_t, Bits*>, 1024> recent_{};
  };

  struct Namespace {
    Object dict = 0;
    std::string name;
    bool is_users = false;
  };

  std::vector<Namespace> find_namespaces(const std::vector<PythonHeap::Frame>& frames);
  void walk_namespaces(const std::vector<Namespace>& namespaces, Tier tier);
  void walk_frames(const std::vector<PythonHeap::Frame>& frames, Tier tier);
  void walk_detours();
  void walk_unreached();

  bool is_followed(Object holder, Object referent);
  void add_root(Object object, Root root);
  void reach(Step step);
  void spread_from(size_t index);
  void spread();

  PythonHeap& heap_;
  CensusBounds& bounds_;
  Tier tier_ = Tier::kUsersGlobals;
  std::set<std::string, std::less<>> users_modules_;
  Seen seen_;
  std::deque<Step> steps_;
  size_t spread_steps_ = 0;
  std::vector<Root> roots_;
  std::vector<uint32_t> tensors_;
  std::vector<uint32_t> models_;
  std::vector<Step> detours_;
  std::vector<Object> referents_;
};

}  // namespace gmt::tracer
