// An ELF file on disk, read through libelf and never loaded.
#pragma once

#include <libelf.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace gmt::reports {

struct FunctionSymbol {
  uint64_t address = 0;
  uint64_t bytes = 0;
  const char* name = nullptr;  // Lives as long as the file.
};

class ElfFile {
 public:
  // Null unless `path` is a regular file in ELF format.
  static std::unique_ptr<ElfFile> open(const std::string& path);

  explicit ElfFile(Elf* elf) : elf_{elf} {}
  ~ElfFile() { elf_end(elf_); }
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;

  [[nodiscard]] Elf* get() const { return elf_; }

  // Hexadecimal; empty if it has none.
  [[nodiscard]] std::string build_id() const;

  // From both symbol tables, in no order.
  [[nodiscard]] std::vector<FunctionSymbol> functions() const;

 private:
  Elf* elf_;
};

}  // namespace gmt::reports
