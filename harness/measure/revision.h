// FILE@REVISION: a file as it stands within the whole tree of a git revision.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace heaphammer {

// The tree is copied to the cache, submodules included. The user's work tree and index are never touched.
// Everything throws std::invalid_argument.
class Revision {
 public:
  // `file` is a path in a work tree. It need not exist there any more.
  Revision(const std::filesystem::path& file, const std::string& name);

  const std::filesystem::path& file() const { return file_; }  // In the copy.
  const std::string& commit() const { return commit_; }

  // A compiler's flag, in which a path of the work tree that the revision also has now leads into the copy.
  std::string Redirect(const std::string& flag) const;

  // Refuses a file that would still include one of the work tree's headers in place of the revision's, as through an
  // absolute path or CPATH. A change in that header would be on both sides of a comparison.
  void RequireOwnHeaders(const std::vector<std::string>& flags) const;

 private:
  // Where that path of the work tree lies in the copy. Empty if the revision does not have it.
  std::filesystem::path InCopy(const std::filesystem::path& path) const;

  std::string label_;
  std::filesystem::path work_tree_;
  std::string commit_;
  std::filesystem::path copy_;
  std::filesystem::path file_;
};

}  // namespace heaphammer
