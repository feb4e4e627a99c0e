// The records that other records name by id.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "recording/records.h"
#include "reports/replay/gpu_facts.h"

namespace gmt::reports {

using recording::Id;

// Ids count up from 1 in the order of the file. One that does not is damage: recording::DecodeError.
template <class Record>
class Table {
 public:
  void add(Record record) {
    if (record.id != records_.size() + 1) throw recording::DecodeError{"a record's id is out of order"};
    records_.push_back(std::move(record));
  }

  // Null for 0.
  [[nodiscard]] const Record* find(Id id) const { return id == 0 ? nullptr : &at(id); }

  [[nodiscard]] const Record& at(Id id) const {
    if (id == 0 || id > records_.size())
      throw recording::DecodeError{"a record names one that does not exist"};
    return records_[id - 1];
  }

  void check(Id id) const { static_cast<void>(find(id)); }

  [[nodiscard]] const std::vector<Record>& all() const { return records_; }

 private:
  std::vector<Record> records_;
};

// Every id in a record that was let in is valid, so nothing that runs after the reading can fail on one.
struct Catalog {
  Table<recording::Text> texts;
  Table<recording::Module> modules;
  Table<recording::Stack> stacks;
  Table<recording::Shape> shapes;
  Table<recording::Activity> activities;
  Table<recording::Failure> failures;
  std::map<uint32_t, recording::Device> devices;

  void add(recording::Text text) { texts.add(std::move(text)); }
  void add(recording::Module module) { modules.add(std::move(module)); }
  void add(recording::Stack stack);
  void add(recording::Shape shape);
  void add(recording::Activity activity);
  void add(recording::Failure failure);
  void add(recording::Device device);
  void check(const recording::Call& call) const;

  [[nodiscard]] Text text(Id id) const;
  // Empty for a request outside any call.
  [[nodiscard]] std::string_view api_of(const recording::Call& call) const;
  // The id of the mangled name.
  [[nodiscard]] Id kernel_of(const recording::Call& call) const;
  [[nodiscard]] Text kernel_name(Id name) const;
  [[nodiscard]] GpuFacts gpu(uint32_t ordinal) const;
};

}  // namespace gmt::reports
