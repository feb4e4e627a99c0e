// What `report --watch` keeps from one refresh to the next, so that it reads only what is new.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

namespace gmt::reports {

class Symbolizer;
struct ProcessReport;

// Several threads may use it at once, each with a file of its own.
class FollowedFiles {
 public:
  explicit FollowedFiles(Symbolizer& symbolizer);
  ~FollowedFiles();
  FollowedFiles(const FollowedFiles&) = delete;
  FollowedFiles& operator=(const FollowedFiles&) = delete;

  // The recording as it is now. Nothing unless the path is a regular file that starts as one. Throws
  // InputError.
  std::optional<ProcessReport> report_on(const std::filesystem::path& path);

 private:
  struct File;

  Symbolizer& symbolizer_;
  std::mutex mutex_;
  std::map<std::filesystem::path, std::unique_ptr<File>> files_;
};

}  // namespace gmt::reports
