#include "tracer/census/python_heap.h"

#include <algorithm>
#include <new>

#include "tracer/stacks/python_encodings.h"

namespace gmt::tracer {
namespace {

using Is = ObjectKind::Is;
using Role = ObjectKind::Role;

// The same in all the checked versions.
constexpr intptr_t kTypeTraverse = 184;
constexpr intptr_t kTypeMembers = 240;
constexpr intptr_t kTypeBase = 256;
constexpr intptr_t kTypeDict = 264;
constexpr intptr_t kTypeDictOffset = 288;
constexpr intptr_t kTypeIsGc = 328;
constexpr uintptr_t kHasInlineValues = 1U << 2U;  // From 3.13.
constexpr uintptr_t kHasManagedDict = 1U << 4U;   // From 3.11.
constexpr uintptr_t kIsHeapType = 1U << 9U;
constexpr uintptr_t kIsTuple = 1U << 26U;
constexpr uintptr_t kIsString = 1U << 28U;
constexpr uintptr_t kIsType = 1U << 31U;
constexpr intptr_t kManagedDict = -24;
constexpr intptr_t kGcHeadBytes = 16;
constexpr uintptr_t kGcFlagBits = 3;
constexpr uint32_t kStringIsAscii = 0x40;

constexpr auto kKindsByName = std::to_array<std::pair<std::string_view, Is>>({
    {"dict", Is::kDict},
    {"list", Is::kSequence},
    {"tuple", Is::kSequence},
    {"set", Is::kSequence},
    {"frozenset", Is::kSequence},
    {"collections.deque", Is::kSequence},
    {"_queue.SimpleQueue", Is::kSequence},
    {"cell", Is::kCell},
    {"function", Is::kFunction},
    {"method", Is::kMethod},
    {"type", Is::kType},
    {"module", Is::kModule},
    {"frame", Is::kFrame},
    {"generator", Is::kGenerator},
    {"coroutine", Is::kGenerator},
    {"async_generator", Is::kGenerator},
    {"traceback", Is::kTraceback},
    {"functools._lru_cache_wrapper", Is::kFunctionCache},
    {"torch._C._TensorBase", Is::kTensor},
    {"torch._C.TensorBase", Is::kTensor},
    {"torch._C.StorageBase", Is::kTensor},
    {"torch._C._FunctionBase", Is::kContext},
});

std::string_view name_of_type(Object type) {
  return PythonHeap::field<const char*>(type, PythonLayout::kTypeName);
}

}  // namespace

std::string_view PythonHeap::class_name(Object type) {
  const std::string_view name = name_of_type(type);
  return name.substr(name.rfind('.') + 1);
}

std::string_view PythonHeap::module_of_class(Object type) {
  return text_of(item(field(type, kTypeDict), "__module__"));
}

std::string_view PythonHeap::version_of(std::string_view module) {
  const Object loaded = item(modules(), module);
  return text_of(loaded != 0 ? item(namespace_of(loaded), "__version__") : 0);
}

void PythonHeap::note_class(Object type, ObjectKind& kind) {
  const std::string_view name = name_of_type(type);
  const auto module = [&] { return module_of_class(type); };
  if (name == "Parameter" && module() == "torch.nn.parameter") kind.role = Role::kParameter;
  if (name == "Module" && module() == "torch.nn.modules.module") kind.role = Role::kModel;
  if (name == "Optimizer" && module() == "torch.optim.optimizer") kind.role = Role::kOptimizer;
  if (name.ends_with("KVCache") || name.ends_with("KvCache") ||
      (name.find("Cache") != std::string_view::npos && module() == "transformers.cache_utils"))
    kind.is_model_cache = true;
  if (name.ends_with("State") && module().starts_with("optax.")) kind.is_optimizer_state = true;
  const bool is_jaxs = class_name(type) == "ArrayImpl" && module().starts_with("jaxlib.");
  if (is_jaxs || name == "cupy._core.core._ndarray_base" || name == "cupy.cuda.memory.MemoryPointer") {
    kind.is = Is::kTensor;
    kind.framework = is_jaxs ? recording::Census::kJax : recording::Census::kCupy;
  }
}

ObjectKind PythonHeap::kind_of_type(Object type) {
  if (const auto known = kinds_.find(type); known != kinds_.end()) return known->second;
  const bool has_gc = (field(type, kTypeFlags) & kHasGc) != 0;
  ObjectKind kind{.is = has_gc ? Is::kOther : Is::kLeaf, .is_traversed = field(type, kTypeTraverse) != 0};
  for (Object base = type; has_gc && base != 0; base = field(base, kTypeBase)) {
    if (python_.pytorch_bindings.has(field(base, kTypeTraverse))) kind.is_traversed = false;
    const auto* named =
        std::ranges::find(kKindsByName, name_of_type(base), [](const auto& row) { return row.first; });
    // A class of the program's can have any of the plain names.
    if (named != kKindsByName.end() &&
        ((field(base, kTypeFlags) & kIsHeapType) == 0 || named->first.find('.') != std::string_view::npos))
      kind.is = named->second;
  }
  if (has_gc) {
    for (const Object base : items_of(field(type, PythonLayout::kTypeBases))) note_class(base, kind);
  }
  return kinds_[type] = kind;
}

bool PythonHeap::is_alive(uintptr_t address) {
  if (static_cast<uint32_t>(memory_.word(address)) == 0) return false;
  const uintptr_t metatype =
      memory_.word(memory_.word(address + PythonLayout::kObjectType) + PythonLayout::kObjectType);
  return (memory_.word(metatype + kTypeFlags) & kIsType) != 0 &&
         memory_.word(memory_.word(metatype + PythonLayout::kObjectType) + PythonLayout::kObjectType) ==
             type_of(python_.runtime.code_type);
}

void PythonHeap::add_referents(Object object, std::vector<Object>& referents) {
  const ObjectKind kind = kind_of(object);
  if (kind.is == Is::kLeaf) return;
  const Object type = type_of(object);
  // A static type has no header of the collector's.
  if (const auto is_gc = field<int (*)(Object)>(type, kTypeIsGc); is_gc != nullptr && is_gc(object) == 0)
    return;
  // What is not tracked is half built, or holds only leaves.
  if (field(object, -kGcHeadBytes) == 0) return;
  if (!kind.is_traversed) {
    if (const Object dict = namespace_of(object)) referents.push_back(dict);
    for_each_attribute(object, [&](std::string_view /*name*/, Object value) { referents.push_back(value); });
    return;
  }
  using Visit = int (*)(Object, void*);
  // No exception may pass through the interpreter's code.
  const Visit add = [](Object referent, void* list) {
    try {
      if (referent != 0 && can_refer(referent)) static_cast<std::vector<Object>*>(list)->push_back(referent);
      return 0;
    } catch (const std::bad_alloc&) {
      return -1;
    }
  };
  if (field<int (*)(Object, Visit, void*)>(type, kTypeTraverse)(object, add, &referents) == -1)
    throw std::bad_alloc{};
}

std::string_view PythonHeap::text_of(Object string) const {
  constexpr uint32_t kPlain = PythonLayout::kStringIsCompact | kStringIsAscii;
  if (string == 0 || (field(type_of(string), kTypeFlags) & kIsString) == 0 ||
      (field<uint32_t>(string, PythonLayout::kStringState) & kPlain) != kPlain)
    return {};
  return {reinterpret_cast<const char*>(string + python_.runtime.layout->string.ascii),
          field(string, PythonLayout::kObjectLength)};
}

std::string PythonHeap::unicode_of(Object string) const {
  if (string == 0 || (field(type_of(string), kTypeFlags) & kIsString) == 0) return {};
  const auto state = field<uint32_t>(string, PythonLayout::kStringState);
  if ((state & PythonLayout::kStringIsCompact) == 0 || (state & kStringIsAscii) != 0)
    return std::string{text_of(string)};
  const uint32_t character_bytes = (state >> 2U) & 7U;
  return utf8_of({reinterpret_cast<const char*>(string + python_.runtime.layout->string.other),
                  field(string, PythonLayout::kObjectLength) * character_bytes},
                 character_bytes);
}

void PythonHeap::for_each_item(Object dict, const std::function<void(Object, Object)>& visit) const {
  intptr_t place = 0;
  Object key = 0;
  Object value = 0;
  while (dict != 0 && python_.next_item(dict, &place, &key, &value) != 0) visit(key, value);
}

// A lookup could call a key's __eq__.
Object PythonHeap::item(Object dict, std::string_view key) {
  intptr_t place = 0;
  Object name = 0;
  Object value = 0;
  while (dict != 0 && python_.next_item(dict, &place, &name, &value) != 0) {
    if (text_of(name) == key) return value;
  }
  return 0;
}

Object PythonHeap::namespace_of(Object object) {
  const Object type = type_of(object);
  Object dict = 0;
  if (python_.layout.minor >= 11 && (field(type, kTypeFlags) & kHasManagedDict) != 0) {
    dict = field(object, kManagedDict);
  } else if (const auto offset = field<intptr_t>(type, kTypeDictOffset); offset > 0) {
    dict = field(object, offset);
  }
  // In 3.12 an odd pointer leads to values without a dictionary.
  return dict != 0 && dict % 2 == 0 && kind_of(dict).is == Is::kDict ? dict : 0;
}

uintptr_t PythonHeap::inline_values_of(Object object) const {
  const Object type = type_of(object);
  const uintptr_t flags = field(type, kTypeFlags);
  if (python_.layout.minor < 11 || (flags & kHasManagedDict) == 0 || (flags & kIsHeapType) == 0) return 0;
  if (python_.layout.minor == 11) return field(object, kManagedDict - 8);
  if (python_.layout.minor == 12)
    return field(object, kManagedDict) % 2 == 1 ? field(object, kManagedDict) + 1 : 0;
  constexpr intptr_t kValuesAreValid = 3;
  const uintptr_t header = object + field(type, PythonLayout::kTypeBasicSize);
  return (flags & kHasInlineValues) != 0 && field<uint8_t>(header, kValuesAreValid) != 0 ? header + 8 : 0;
}

void PythonHeap::for_each_slot(Object object, const Named& visit) {
  // PyMemberDef, which also describes __slots__.
  struct Member {
    const char* name;
    int type;
    intptr_t offset;
    int flags;
    const char* doc;
  };
  constexpr int kObject = 6;
  constexpr int kObjectOrError = 16;
  for (Object type = type_of(object); type != 0; type = field(type, kTypeBase)) {
    for (const auto* member = field<const Member*>(type, kTypeMembers);
         member != nullptr && member->name != nullptr; ++member) {
      if (member->type == kObject || member->type == kObjectOrError)
        visit(member->name, field(object, member->offset));
    }
  }
}

Object PythonHeap::slot_of(Object object, std::string_view name) {
  Object found = 0;
  for_each_slot(object, [&](std::string_view each, Object value) {
    if (each == name && is_alive(value)) found = value;
  });
  return found;
}

void PythonHeap::for_each_attribute(Object object, const Named& visit) {
  const auto offer = [&](std::string_view name, Object value) {
    if (is_alive(value) && can_refer(value)) visit(name, value);
  };
  for_each_slot(object, offer);

  // The values lie in the order of the keys that the class's instances share.
  const uintptr_t values = inline_values_of(object);
  const uintptr_t keys = values != 0 ? field(type_of(object), python_.layout.type_shared_keys) : 0;
  if (keys == 0) return;
  constexpr intptr_t kLogOfIndexBytes = 9;
  constexpr intptr_t kEntries = 24;
  constexpr uintptr_t kIndex = 32;
  const uintptr_t entries = keys + kIndex + (uintptr_t{1} << field<uint8_t>(keys, kLogOfIndexBytes));
  auto count = field<intptr_t>(keys, kEntries);
  if (python_.layout.minor >= 13) count = std::min<intptr_t>(count, field<uint8_t>(values, -8));
  for (intptr_t entry = 0; entry < count; ++entry)
    offer(unicode_of(field(entries, entry * 16)), field(values, entry * 8));
}

std::vector<Object> PythonHeap::items_of(Object tuple) const {
  if (tuple == 0 || (field(type_of(tuple), kTypeFlags) & kIsTuple) == 0) return {};
  const auto* first = reinterpret_cast<const Object*>(tuple + python_.runtime.layout->self.tuple_items);
  return {first, first + field(tuple, PythonLayout::kObjectLength)};
}

std::optional<int64_t> PythonHeap::integer_of(Object integer) const {
  // Any other type could have an __index__ to call.
  if (name_of_type(type_of(integer)) != "int" || (field(type_of(integer), kTypeFlags) & kIsHeapType) != 0)
    return std::nullopt;
  int overflow = 0;
  return python_.value_of_integer(integer, &overflow);
}

std::vector<int64_t> PythonHeap::integers_of(Object tuple) const {
  std::vector<int64_t> integers;
  for (const Object item : items_of(tuple)) {
    const std::optional<int64_t> integer = integer_of(item);
    if (!integer) return {};
    integers.push_back(*integer);
  }
  return integers;
}

// The variables of enclosing functions come last.
std::vector<Object> PythonHeap::names_of_locals(Object code) const {
  constexpr intptr_t kAllNames = 96;
  if (python_.layout.minor >= 11) return items_of(field(code, kAllNames));
  constexpr std::array<intptr_t, 3> kPlainCellAndFreeNames{72, 88, 80};
  std::vector<Object> names;
  for (const intptr_t offset : kPlainCellAndFreeNames)
    std::ranges::copy(items_of(field(code, offset)), std::back_inserter(names));
  return names;
}

void PythonHeap::for_each_cell(Object function, Object tuple, const Named& visit) {
  constexpr intptr_t kFunctionCode = 48;
  constexpr intptr_t kFunctionClosure = 72;
  if (field(function, kFunctionClosure) != tuple) return;
  const std::vector<Object> cells = items_of(tuple);
  const std::vector<Object> names = names_of_locals(field(function, kFunctionCode));
  for (size_t cell = 0; cells.size() <= names.size() && cell < cells.size(); ++cell)
    visit(unicode_of(names[names.size() - cells.size() + cell]), cells[cell]);
}

// A thread's state can come and go without the GIL.
std::vector<uintptr_t> PythonHeap::threads() {
  constexpr size_t kMaxThreads = 4096;
  constexpr uintptr_t kNextThread = 8;
  std::vector<uintptr_t> states;
  for (uintptr_t state = python_.first_thread(python_.main_interpreter());
       state != 0 && states.size() < kMaxThreads; state = memory_.word(state + kNextThread))
    states.push_back(state);
  std::ranges::reverse(states);
  return states;
}

PythonHeap::Frame PythonHeap::frame_at(uintptr_t address) {
  const PythonLayout& layout = *python_.runtime.layout;
  if (layout.minor >= 12 && memory_.byte(address + layout.frame.owner) >= PythonLayout::kFirstShimOwner)
    return {};
  const Object code = memory_.word(address + layout.frame.code) & ~PythonLayout::kTagBits;
  if (!is_alive(code) || type_of(code) != python_.runtime.code_type) return {};
  const Object globals = memory_.word(address + python_.layout.frame_globals);
  return {address, code, is_alive(globals) && kind_of(globals).is == Is::kDict ? globals : 0};
}

std::vector<PythonHeap::Frame> PythonHeap::running_frames() {
  constexpr size_t kMaxSteps = 8192;
  const PythonLayout& layout = *python_.runtime.layout;
  std::vector<Frame> frames;
  for (const uintptr_t thread : threads()) {
    const auto first = std::ssize(frames);
    uintptr_t address =
        memory_.word(layout.thread.frame
                         ? thread + *layout.thread.frame
                         : memory_.word(thread + layout.thread.c_frame.value_or(0)) + layout.c_frame.frame);
    for (size_t step = 0; address != 0 && step < kMaxSteps; ++step) {
      if (const Frame frame = frame_at(address); frame.code != 0) frames.push_back(frame);
      address = memory_.word(address + layout.frame.previous);
    }
    std::reverse(frames.begin() + first, frames.end());
  }
  return frames;
}

std::vector<Object> PythonHeap::handled_exceptions() {
  constexpr int kMaxNesting = 256;
  std::vector<Object> exceptions;
  for (const uintptr_t thread : threads()) {
    uintptr_t entry = memory_.word(thread + python_.layout.thread_exception);
    for (int depth = 0; entry != 0 && depth < kMaxNesting; ++depth) {
      const Object value = memory_.word(entry + python_.layout.exception_value);
      if (is_alive(value) && can_refer(value)) exceptions.push_back(value);
      entry = memory_.word(entry + python_.layout.exception_previous);
    }
  }
  return exceptions;
}

PythonHeap::Frame PythonHeap::frame_in(Object object) {
  constexpr intptr_t kFrameData = 24;
  const bool is_frame = kind_of(object).is == Is::kFrame;
  if (python_.layout.minor == 10) return is_frame ? frame_at(object) : Frame{};
  return frame_at(is_frame ? field(object, kFrameData) : object + python_.layout.generator_frame);
}

void PythonHeap::for_each_local(const Frame& frame, const Named& visit) {
  uintptr_t slot = frame.address + python_.runtime.layout->self.locals;
  for (const Object name : names_of_locals(frame.code)) {
    // From 3.14, the lowest bit marks a borrowed reference. With the next one too it is an integer.
    const Object value = memory_.word(slot) & ~uintptr_t{1};
    if (is_alive(value) && can_refer(value)) visit(unicode_of(name), value);
    slot += sizeof slot;
  }
}

std::string PythonHeap::function_of(const Frame& frame) const {
  return unicode_of(field(frame.code, python_.runtime.layout->code.name));
}

std::string PythonHeap::file_of(const Frame& frame) const {
  return unicode_of(field(frame.code, python_.runtime.layout->code.file));
}

// PyUnstable_GC_VisitObjects came only with 3.12, and it counts references. Where the lists lie in the
// interpreter's state can change with any release, but a pointer to the first follows them.
void PythonHeap::for_each_tracked(const std::function<void(Object)>& visit) {
  constexpr uintptr_t kSearchedBytes = 16 << 10;
  const auto state = reinterpret_cast<uintptr_t>(python_.main_interpreter());
  const auto is_list = [&](uintptr_t head) {
    return head != 0 && (memory_.word((memory_.word(head) & ~kGcFlagBits) + 8) & ~kGcFlagBits) == head;
  };
  for (uintptr_t first = state; first < state + kSearchedBytes; first += sizeof first) {
    const std::array heads{first, first + 24, first + 48, first + python_.layout.frozen_list};
    if (memory_.word(first + python_.layout.pointer_to_first_list) != first ||
        !std::ranges::all_of(heads, is_list))
      continue;
    for (const uintptr_t head : heads) {
      for (uintptr_t at = field(head, 0) & ~kGcFlagBits; at != head && at != 0;
           at = field(at, 0) & ~kGcFlagBits) {
        if (references_to(at + kGcHeadBytes) != 0) visit(at + kGcHeadBytes);
      }
    }
    return;
  }
}

}  // namespace gmt::tracer
