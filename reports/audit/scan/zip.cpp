// Zip files and wheels, through minizip. libarchive gives up at the first bad member, silently drops one that
// shares another's data, loses names that are not ASCII, and would bring in a library of ciphers.
#include <minizip/unzip.h>

#include <map>
#include <memory>
#include <optional>

#include "reports/audit/scan/archives.h"
#include "reports/audit/scan/expansion.h"

namespace gmt::scan {
namespace {

// An extent as the file that minizip expects. It reads headers a byte at a time, hence the window.
class Cursor {
 public:
  explicit Cursor(const Extent& archive) : archive_{archive} {}

  zlib_filefunc64_def functions() {
    return {.zopen64_file = [](void* self, const void*, int) { return self; },
            .zread_file = [](void* self, void*, void* out, uLong size) { return of(self).read(out, size); },
            .ztell64_file = [](void* self, void*) -> ZPOS64_T { return of(self).position_; },
            .zseek64_file = [](void* self, void*, ZPOS64_T offset,
                               int origin) { return of(self).seek(offset, origin); },
            .zclose_file = [](void*, void*) { return 0; },
            .zerror_file = [](void*, void*) { return 1; },  // Asked only after a short read.
            .opaque = this};
  }

 private:
  static constexpr uint64_t kWindowBytes = 512;

  static Cursor& of(void* self) { return *static_cast<Cursor*>(self); }

  long seek(uint64_t offset, int origin) {
    if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += position_;
    if (origin == ZLIB_FILEFUNC_SEEK_END) offset += archive_.size();
    if (offset > archive_.size()) return -1;
    position_ = offset;
    return 0;
  }

  // No exception may pass through minizip.
  uLong read(void* out, uint64_t size) noexcept try {
    const Extent rest = archive_.part(position_, archive_.size() - position_, "the zip file");
    const Extent wanted = rest.first(size);
    if (wanted.size() == 1) {
      if (position_ - window_offset_ >= window_.bytes.size()) {
        window_ = rest.first(kWindowBytes).read();
        window_offset_ = position_;
      }
      *static_cast<char*>(out) = window_.bytes[position_ - window_offset_];
    } else {
      wanted.copy_to(out);
    }
    position_ += wanted.size();
    return wanted.size();
  } catch (const std::exception&) {
    return 0;
  }

  Extent archive_;
  uint64_t position_ = 0;
  Block window_;
  uint64_t window_offset_ = 0;
};

class ZipReader {
 public:
  ZipReader(const Extent& archive, Budget& budget) : archive_{archive}, cursor_{archive}, budget_{budget} {
    zlib_filefunc64_def functions = cursor_.functions();
    zip_.reset(unzOpen2_64("", &functions));
    if (!zip_) throw damaged("the zip file has no directory; it may be cut short");
  }

  void walk(const VisitMember& visit) {
    unz_global_info64 directory{};
    unzGetGlobalInfo64(zip_.get(), &directory);
    std::string name(kMaxNameBytes, '\0');  // The format allows no more.
    for (uint64_t index = 0; index < directory.number_entry; ++index) {
      budget_.spend_entry();
      unz_file_info64 member{};
      if ((index == 0 ? unzGoToFirstFile(zip_.get()) : unzGoToNextFile(zip_.get())) != UNZ_OK ||
          unzGetCurrentFileInfo64(zip_.get(), &member, name.data(), name.size(), nullptr, 0, nullptr, 0) !=
              UNZ_OK) {
        throw damaged("the zip file's directory is corrupt");
      }
      std::optional<Expansion> contents;
      visit({name.data(), member.size_filename}, [&] {
        open(member);
        return contents
            .emplace([&](std::span<char> out) { return read(out); }, member.compressed_size, budget_)
            .extent();
      });
    }
  }

 private:
  void open(const unz_file_info64& member) {
    if ((member.flag & 1U) != 0) throw Refusal{"it is encrypted; unpack the zip file first"};
    if (member.compression_method != 0 && member.compression_method != Z_DEFLATED) {
      throw Refusal{"it is compressed by a method other than deflate; unpack the zip file first"};
    }
    if (unzOpenCurrentFile(zip_.get()) != UNZ_OK)
      throw damaged("its header disagrees with the zip file's directory");
    const uint64_t begin = unzGetCurrentFileZStreamPos64(zip_.get());
    claim(begin, begin + archive_.part(begin, member.compressed_size, "the member").size());
    unread_bytes_ = member.uncompressed_size;
  }

  // Members that share their data are how a small zip file comes to hold terabytes.
  void claim(uint64_t begin, uint64_t end) {
    if (begin == end) return;
    const auto next = begins_by_end_.upper_bound(begin);
    if (next != begins_by_end_.end() && next->second < end) throw damaged("it overlaps another member");
    begins_by_end_.emplace(end, begin);
  }

  size_t read(std::span<char> out) {
    const int count = unzReadCurrentFile(zip_.get(), out.data(), static_cast<unsigned>(out.size()));
    if (count < 0 || (count == 0 && (unread_bytes_ != 0 || unzCloseCurrentFile(zip_.get()) != UNZ_OK))) {
      throw damaged("its data does not match its size or checksum");
    }
    unread_bytes_ -= static_cast<uint64_t>(count);
    return static_cast<size_t>(count);
  }

  Extent archive_;
  Cursor cursor_;
  Budget& budget_;
  std::unique_ptr<void, decltype(&unzClose)> zip_{nullptr, unzClose};
  std::map<uint64_t, uint64_t> begins_by_end_;
  uint64_t unread_bytes_ = 0;
};

}  // namespace

void walk_zip(const Extent& archive, Budget& budget, const VisitMember& visit) {
  ZipReader{archive, budget}.walk(visit);
}

}  // namespace gmt::scan
