#include "tracer/census/pytorch_objects.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace gmt::tracer {
namespace {

constexpr uintptr_t kWord = sizeof(uintptr_t);

struct ScalarType {
  std::string_view name;
  uint64_t bytes = 0;
};

// In the order of c10::ScalarType, which only ever grows.
constexpr auto kScalarTypes = std::to_array<ScalarType>({
    {"uint8", 1},           {"int8", 1},
    {"int16", 2},           {"int32", 4},
    {"int64", 8},           {"float16", 2},
    {"float32", 4},         {"float64", 8},
    {"complex32", 4},       {"complex64", 8},
    {"complex128", 16},     {"bool", 1},
    {"qint8", 1},           {"quint8", 1},
    {"qint32", 4},          {"bfloat16", 2},
    {"quint4x2", 1},        {"quint2x4", 1},
    {"bits1x8", 1},         {"bits2x4", 1},
    {"bits4x2", 1},         {"bits8", 1},
    {"bits16", 2},          {"float8_e5m2", 1},
    {"float8_e4m3fn", 1},   {"float8_e5m2fnuz", 1},
    {"float8_e4m3fnuz", 1}, {"uint16", 2},
    {"uint32", 4},          {"uint64", 8},
});

}  // namespace

bool PytorchObjects::is_checked(std::string_view version) {
  constexpr int kNewestMinor = 16;
  int minor = kNewestMinor + 1;
  if (version.starts_with("2.")) std::from_chars(version.data() + 2, version.data() + version.size(), minor);
  return minor <= kNewestMinor;
}

// The Itanium ABI puts a pointer to the type's information before its virtual functions. That has the
// type's name, and then its one base or a list of them.
PytorchObjects::Type PytorchObjects::type_with(uintptr_t virtual_functions) {
  constexpr int kMaxBases = 12;
  constexpr uintptr_t kLowestAddress = 1 << 16;
  if (virtual_functions < kLowestAddress || virtual_functions % kWord != 0) return {};
  const auto [known, is_new] = types_.try_emplace(virtual_functions);
  Type& type = known->second;
  if (!is_new || memory_.word(virtual_functions - 2 * kWord) != 0) return type;
  const auto name_in = [&](uintptr_t information) { return memory_.text(memory_.word(information + kWord)); };
  uintptr_t information = memory_.word(virtual_functions - kWord);
  for (int depth = 0; depth < kMaxBases; ++depth) {
    const std::string sort = name_in(memory_.word(memory_.word(information) - kWord));
    if (!sort.starts_with("N10__cxxabiv1")) break;
    const std::string name = name_in(information);
    if (type.is <= Class::kOther) {
      type.is = name == "N3c1010TensorImplE"                ? Class::kTensor
                : name == "N3c1011StorageImplE"             ? Class::kStorage
                : name == "N5torch8autograd12AutogradMetaE" ? Class::kAutograd
                : name == "N5torch8autograd6PyNodeE"        ? Class::kPythonNode
                : name == "N5torch8autograd4NodeE"          ? Class::kNode
                                                            : Class::kOther;
    }
    if (name == "N3c1020intrusive_ptr_targetE") type.is_intrusive = true;
    if (sort.ends_with("__si_class_type_infoE")) {
      information = memory_.word(information + 2 * kWord);
    } else {
      information = sort.ends_with("__vmi_class_type_infoE") ? memory_.word(information + 3 * kWord) : 0;
    }
  }
  return type;
}

// An intrusive_ptr_target has its two counts in one word, or in the first versions in two.
uintptr_t PytorchObjects::fields_of(uintptr_t counted) {
  constexpr uintptr_t kMaxWeakCount = 1 << 16;
  const uintptr_t third = memory_.word(counted + 2 * kWord);
  return counted + (third != 0 && third < kMaxWeakCount ? 3 : 2) * kWord;
}

uintptr_t PytorchObjects::native_of(Object tensor) {
  // It follows the object's header, and in older versions the flag of a MaybeOwned, whose padding is stale.
  for (const uintptr_t offset : {3 * kWord, 2 * kWord}) {
    const uintptr_t native = memory_.word(tensor + offset);
    const Class is = type_at(native).is;
    if (is != Class::kTensor && is != Class::kStorage) continue;
    // After its storage, its autograd and extra data, its version, and in older versions its interpreter.
    for (const uintptr_t slot : {4 * kWord, 5 * kWord}) {
      if (is == Class::kTensor && python_offset_ == 0 &&
          (memory_.word(fields_of(native) + slot) & ~uintptr_t{1}) == tensor)
        python_offset_ = slot;
    }
    return native;
  }
  return 0;
}

Object PytorchObjects::python_of(uintptr_t native) {
  if (python_offset_ == 0 || type_at(native).is != Class::kTensor) return 0;
  const Object object = memory_.word(fields_of(native) + python_offset_) & ~uintptr_t{1};
  const bool points_back =
      memory_.word(object + 2 * kWord) == native || memory_.word(object + 3 * kWord) == native;
  return points_back && heap_.is_alive(object) && heap_.kind_of(object).is == ObjectKind::Is::kTensor ? object
                                                                                                      : 0;
}

PytorchObjects::Tensor PytorchObjects::tensor_at(uintptr_t native) {
  const auto is_live = [&](uintptr_t counted, Class is) {
    return type_at(counted).is == is && static_cast<uint32_t>(memory_.word(counted + kWord)) != 0;
  };
  Tensor tensor;
  uintptr_t storage = native;
  if (is_live(native, Class::kTensor)) {
    storage = memory_.word(fields_of(native));
    if (const uintptr_t autograd = memory_.word(fields_of(native) + kWord);
        type_at(autograd).is == Class::kAutograd) {
      // Its name comes first, and is nearly always empty. Then a string of libstdc++'s new ABI has four words
      // and points into itself. One of the old ABI has one word.
      const uintptr_t name = autograd + kWord;
      const bool is_short = memory_.word(name) == name + 2 * kWord;
      const uintptr_t gradient = name + (is_short ? 4 : 1) * kWord;
      if (is_live(memory_.word(gradient), Class::kTensor)) tensor.gradient = memory_.word(gradient);
      tensor.node = memory_.word(gradient + kWord);
    }
  }
  if (is_live(storage, Class::kStorage)) {
    // A DataPtr is the address, a deleter, its argument and the device.
    tensor.address = memory_.word(fields_of(storage));
    tensor.storage_bytes = memory_.word(fields_of(storage) + 4 * kWord);
  }
  return tensor;
}

TensorForm PytorchObjects::form_of(uintptr_t native) {
  constexpr uintptr_t kInlineAxes = 5;
  constexpr uintptr_t kMaxAxes = 64;
  if (python_offset_ == 0 || type_at(native).is != Class::kTensor) return {};
  // The rank, the sizes and strides, the offset, the number of elements and their type.
  const uintptr_t rank_at = fields_of(native) + python_offset_ + kWord;
  const uintptr_t count_at = rank_at + (2 + 2 * kInlineAxes) * kWord;
  const uintptr_t rank = memory_.word(rank_at);
  const auto scalar = static_cast<uint16_t>(memory_.word(count_at + kWord));
  if (rank > kMaxAxes || scalar >= kScalarTypes.size()) return {};
  const uintptr_t sizes = rank <= kInlineAxes ? rank_at + kWord : memory_.word(rank_at + kWord);
  TensorForm form{kScalarTypes[scalar].name};
  uint64_t count = 1;
  for (uintptr_t axis = 0; axis < rank; ++axis) {
    count *= memory_.word(sizes + axis * kWord);
    form.shape.push_back(static_cast<int64_t>(memory_.word(sizes + axis * kWord)));
  }
  form.bytes = count * kScalarTypes[scalar].bytes;
  return count == memory_.word(count_at) ? form : TensorForm{};
}

// A node's size is nowhere in its type. It ends where glibc's header before it says, or under another malloc
// at the latest where the next object with virtual functions begins.
uintptr_t PytorchObjects::end_of(uintptr_t node) {
  constexpr uintptr_t kLeastBytes = 256;
  constexpr uintptr_t kMostBytes = 2048;
  constexpr uintptr_t kChunkFlags = 7;
  // make_shared puts two words of counts first.
  for (const uintptr_t block : {node, node - 2 * kWord}) {
    const uintptr_t bytes = memory_.word(block - kWord) & ~kChunkFlags;
    if (bytes >= kLeastBytes && bytes <= kMostBytes && bytes % 16 == 0) return block + bytes - kWord;
  }
  uintptr_t end = node + kLeastBytes;
  while (end < node + kMostBytes && type_at(end).is == Class::kNone) end += 2 * kWord;
  return end;
}

// A node also has padding with stale pointers, so a pointer to a tensor proves nothing. In a SavedVariable,
// a null pointer to a forward gradient follows it. An empty one points to the undefined tensor.
bool PytorchObjects::begins_like_saved_variable(uintptr_t address) {
  return memory_.word(address) != 0 && memory_.word(address + kWord) == 0 &&
         memory_.word(address + 2 * kWord) == 0 && type_at(memory_.word(address)).is == Class::kTensor;
}

// After one to three more words and two numbers come five flags.
bool PytorchObjects::is_saved_variable(uintptr_t address) {
  constexpr uintptr_t kFlagsMask = 0xFF'FF'FF'FF'FF;
  constexpr uintptr_t kOthersThanDefault = 0x01'01'01'01'00;
  constexpr uintptr_t kOriginalOrOutput = 0x01'00'01'00'00;
  const auto has_flags = [&](uintptr_t words) {
    const uintptr_t flags = memory_.word(address + words * kWord) & kFlagsMask;
    return (flags & ~kOthersThanDefault) == 0 && (flags & kOriginalOrOutput) != 0;
  };
  return (has_flags(5) || has_flags(6) || has_flags(7)) && begins_like_saved_variable(address);
}

// Three rising pointers need not be a vector: those of two vectors that lie side by side can span any part of
// the heap, with other graphs' nodes in it.
void PytorchObjects::add_saved(uintptr_t begin, uintptr_t end, std::vector<uintptr_t>& saved) {
  constexpr uintptr_t kMaxVectorBytes = 1 << 20;
  for (uintptr_t at = begin; at < end; at += kWord) {
    const uintptr_t first = memory_.word(at);
    const uintptr_t last = memory_.word(at + kWord);
    const uintptr_t limit = memory_.word(at + 2 * kWord);
    if (is_saved_variable(at)) {
      saved.push_back(first);
    } else if (first < last && last <= limit && limit - first <= kMaxVectorBytes && first % 16 == 0 &&
               begins_like_saved_variable(first)) {
      for (uintptr_t item = first; item < last; item += kWord) {
        if (is_saved_variable(item)) saved.push_back(memory_.word(item));
      }
    }
  }
}

// The node of a torch.autograd.Function keeps what it saved in its `ctx`, which points back to it.
Object PytorchObjects::context_of(uintptr_t node, uintptr_t end, std::vector<uintptr_t>& saved) {
  constexpr uintptr_t kMaxContextBytes = 1024;
  for (uintptr_t at = node; at < end; at += kWord) {
    const Object object = memory_.word(at) & ~uintptr_t{1};
    const uintptr_t bytes =
        memory_.word(memory_.word(object + PythonLayout::kObjectType) + PythonLayout::kTypeBasicSize);
    bool points_back = false;
    for (uintptr_t offset = 0; bytes <= kMaxContextBytes && offset < bytes; offset += kWord)
      points_back = points_back || memory_.word(object + offset) == node;
    if (points_back && heap_.is_alive(object) && heap_.kind_of(object).is == ObjectKind::Is::kContext) {
      add_saved(object, object + bytes, saved);
      return object;
    }
  }
  return 0;
}

PytorchObjects::Node PytorchObjects::node_at(uintptr_t address) {
  constexpr uintptr_t kMaxEdges = 1 << 16;
  const Type type = type_at(address);
  if (type.is != Class::kNode && type.is != Class::kPythonNode) return {};
  // An intrusive_ptr and its target each have a word less than a shared_ptr and its.
  const uintptr_t edges = address + (type.is_intrusive ? 11 : 12) * kWord;
  const uintptr_t edge_bytes = (type.is_intrusive ? 2 : 3) * kWord;
  const uintptr_t first = memory_.word(edges);
  const uintptr_t count = (memory_.word(edges + kWord) - first) / edge_bytes;
  Node node;
  for (uintptr_t edge = 0; count <= kMaxEdges && edge < count; ++edge)
    node.next.push_back(memory_.word(first + edge * edge_bytes));
  const uintptr_t end = end_of(address);
  if (type.is == Class::kPythonNode) {
    node.context = context_of(address, end, node.saved);
  } else {
    add_saved(edges + 3 * kWord, end, node.saved);
  }
  return node;
}

}  // namespace gmt::tracer
