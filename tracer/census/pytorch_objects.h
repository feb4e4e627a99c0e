// Reads what PyTorch keeps in C++: tensors, their storages and gradients, and what a graph's nodes saved.
// The backward thread changes those without the GIL, so all is read from copies, and any address may be
// passed. An object is known by the name in its run-time type information, and the few offsets that differ
// between versions are told from the objects themselves.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tracer/census/python_heap.h"
#include "tracer/census/tensor_form.h"

namespace gmt::tracer {

class PytorchObjects {
 public:
  struct Tensor {
    uint64_t address = 0;  // Of its storage's memory; zero if it has none, as a subclass that wraps others.
    uint64_t storage_bytes = 0;
    uintptr_t gradient = 0;
    uintptr_t node = 0;
  };

  struct Node {
    std::vector<uintptr_t> next;
    std::vector<uintptr_t> saved;
    Object context = 0;
  };

  PytorchObjects(PythonHeap& heap, CopiedMemory& memory) : heap_{heap}, memory_{memory} {}

  // `version` is as in torch.__version__.
  static bool is_checked(std::string_view version);

  // The TensorImpl or StorageImpl of a Python object, or zero.
  uintptr_t native_of(Object tensor);
  // These two need a tensor to have been through native_of().
  Object python_of(uintptr_t native);
  TensorForm form_of(uintptr_t native);

  Tensor tensor_at(uintptr_t native);
  Node node_at(uintptr_t address);

 private:
  enum class Class : uint8_t { kNone, kOther, kTensor, kStorage, kAutograd, kNode, kPythonNode };
  struct Type {
    Class is = Class::kNone;
    bool is_intrusive = false;
  };

  Type type_at(uintptr_t object) { return type_with(memory_.word(object)); }
  Type type_with(uintptr_t virtual_functions);
  uintptr_t fields_of(uintptr_t counted);
  uintptr_t end_of(uintptr_t node);
  bool begins_like_saved_variable(uintptr_t address);
  bool is_saved_variable(uintptr_t address);
  void add_saved(uintptr_t begin, uintptr_t end, std::vector<uintptr_t>& saved);
  Object context_of(uintptr_t node, uintptr_t end, std::vector<uintptr_t>& saved);

  PythonHeap& heap_;
  CopiedMemory& memory_;
  std::unordered_map<uintptr_t, Type> types_;
  uintptr_t python_offset_ = 0;  // Of a TensorImpl's PyObject, from its first field. Zero until it is known.
};

}  // namespace gmt::tracer
