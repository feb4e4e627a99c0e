#include "cli/recording_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/random_id.h"
#include "cli/output.h"

namespace gmt::cli {
namespace {

namespace fs = std::filesystem;

bool refuses_mappings(const fs::path& folder) {
  const fs::path probe = folder / (".gpumemtrace-" + random_id());
  const Descriptor file{open(probe.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  if (!file) return false;
  void* mapping = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  const bool refused = mapping == MAP_FAILED;
  if (!refused) munmap(mapping, 1);
  unlink(probe.c_str());
  return refused;
}

}  // namespace

RecordingFolder::RecordingFolder(const fs::path& wanted)
    : wanted_{fs::absolute(wanted.empty() ? "." : wanted).lexically_normal()} {
  std::error_code error;
  fs::create_directories(wanted_, error);
  if (!error && access(wanted_.c_str(), W_OK | X_OK) != 0) error.assign(errno, std::generic_category());
  if (error) throw std::system_error{error, "cannot write recordings to " + wanted_.string()};
  if (refuses_mappings(wanted_)) local_.emplace();
}

fs::path RecordingFolder::bring_home(const fs::path& recording) {
  if (!local_) return recording;
  fs::path home = wanted_ / recording.filename();
  std::error_code error;
  if (fs::copy_file(recording, home, error)) return home;
  if (std::error_code ignored; error != std::errc::file_exists) fs::remove(home, ignored);
  local_->keep();
  warn(fmt::format("cannot write {}: {}; the recording stays in {}", home.string(), error.message(),
                   local_->path().string()));
  return recording;
}

}  // namespace gmt::cli
