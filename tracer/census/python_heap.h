// Reads Python's objects as its collector does: with the GIL, through tp_traverse, and changing nothing, not
// even a count of references. PyTorch's own types are not traversed, since their tp_traverse reads what the
// backward thread changes without the GIL.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "recording/records.h"
#include "tracer/census/copied_memory.h"
#include "tracer/census/python_api.h"

namespace gmt::tracer {

using Object = uintptr_t;

// What a type's instances are, with those of its subtypes.
struct ObjectKind {
  enum class Is : uint8_t {
    kLeaf,  // It refers to nothing, as far as the collector knows.
    kOther,
    kDict,
    kSequence,
    kCell,
    kFunction,
    kMethod,  // A function that is bound to an object.
    kType,
    kModule,
    kFrame,
    kGenerator,
    kTraceback,
    kFunctionCache,
    kTensor,   // Also a storage, and an array of JAX's or CuPy's.
    kContext,  // The `ctx` of a torch.autograd.Function.
  };
  enum class Role : uint8_t { kNone, kParameter, kModel, kOptimizer };

  Is is = Is::kLeaf;
  Role role = Role::kNone;
  recording::Census::Framework framework = recording::Census::kPytorch;  // Of a tensor.
  bool is_optimizer_state = false;
  bool is_model_cache = false;
  bool is_traversed = false;
};

// For one census. An Object that is passed in must be alive, unless a function says otherwise.
class PythonHeap {
 public:
  using Named = std::function<void(std::string_view name, Object value)>;

  struct Frame {
    uintptr_t address = 0;
    Object code = 0;
    Object globals = 0;
  };

  PythonHeap(const PythonApi& python, CopiedMemory& memory) : python_{python}, memory_{memory} {}

  template <class T = uintptr_t>
  static T field(Object object, intptr_t offset) {
    T value{};
    std::memcpy(&value, reinterpret_cast<const char*>(object) + offset, sizeof(T));
    return value;
  }
  static Object type_of(Object object) { return field(object, PythonLayout::kObjectType); }
  static uint32_t references_to(Object object) { return field<uint32_t>(object, 0); }
  static bool can_refer(Object object) { return (field(type_of(object), kTypeFlags) & kHasGc) != 0; }
  // Both without the module.
  static std::string_view class_name(Object type);
  static std::string_view type_name(Object object) { return class_name(type_of(object)); }

  ObjectKind kind_of(Object object) {
    const Object type = type_of(object);
    auto& [known, kind] = recent_kinds_[(type >> 4U) % recent_kinds_.size()];
    if (known != type) kind = kind_of_type(known = type);
    return kind;
  }
  // For any address at all.
  bool is_alive(uintptr_t address);

  // Adds those that can refer to others in turn.
  void add_referents(Object object, std::vector<Object>& referents);

  // Empty unless it is a str in ASCII.
  [[nodiscard]] std::string_view text_of(Object string) const;
  void for_each_item(Object dict, const std::function<void(Object key, Object value)>& visit) const;
  // Null if there is none, or if `dict` is no dictionary.
  Object item(Object dict, std::string_view key);
  std::string_view module_of_class(Object type);
  // Its own class first.
  [[nodiscard]] std::vector<Object> classes_of(Object object) const {
    return items_of(field(type_of(object), PythonLayout::kTypeBases));
  }
  // A module's __version__; empty if it is not loaded.
  std::string_view version_of(std::string_view module);
  // Nothing unless it is a plain integer.
  [[nodiscard]] std::optional<int64_t> integer_of(Object integer) const;
  // Empty unless it is a tuple of plain integers.
  [[nodiscard]] std::vector<int64_t> integers_of(Object tuple) const;
  // One of its __slots__, or null.
  Object slot_of(Object object, std::string_view name);
  // Null if it has none, or has not needed one yet.
  Object namespace_of(Object object);
  // Those that are not in its namespace.
  void for_each_attribute(Object object, const Named& visit);
  // The cells of `function`, if `tuple` is its closure.
  void for_each_cell(Object function, Object tuple, const Named& visit);

  [[nodiscard]] Object modules() const { return python_.modules(); }
  // The main thread's first, and each thread's outermost first.
  std::vector<Frame> running_frames();
  std::vector<Object> handled_exceptions();
  // Of a frame object or a generator. Its code is null if it has none.
  Frame frame_in(Object object);
  void for_each_local(const Frame& frame, const Named& visit);
  [[nodiscard]] std::string function_of(const Frame& frame) const;
  [[nodiscard]] std::string file_of(const Frame& frame) const;
  // Any str, in UTF-8.
  [[nodiscard]] std::string unicode_of(Object string) const;

  // All that the collector tracks, or nothing if its lists are not where they were in the checked versions.
  void for_each_tracked(const std::function<void(Object)>& visit);

 private:
  static constexpr intptr_t kTypeFlags = 168;
  static constexpr uintptr_t kHasGc = 1U << 14U;

  ObjectKind kind_of_type(Object type);
  void note_class(Object type, ObjectKind& kind);
  static void for_each_slot(Object object, const Named& visit);
  [[nodiscard]] uintptr_t inline_values_of(Object object) const;
  [[nodiscard]] std::vector<Object> items_of(Object tuple) const;
  [[nodiscard]] std::vector<Object> names_of_locals(Object code) const;
  std::vector<uintptr_t> threads();
  Frame frame_at(uintptr_t address);

  const PythonApi& python_;
  CopiedMemory& memory_;
  std::array<std::pair<Object, ObjectKind>, 1021> recent_kinds_{};
  std::unordered_map<Object, ObjectKind> kinds_;
};

}  // namespace gmt::tracer
