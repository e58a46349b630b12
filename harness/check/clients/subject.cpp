#include "harness/check/clients/subject.h"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include "harness/check/machine/machine.h"
#include "harness/check/machine/mappings.h"
#include "harness/check/machine/threads.h"
#include "harness/check/model/hook_abi.h"

namespace heaphammer::check {

Subject::Subject(const Image& image) : library_(dlopen(image.path.c_str(), RTLD_NOW)) {
  if (library_ == nullptr)
    throw std::runtime_error(fmt::format("the compiled subject cannot be loaded: {}", dlerror()));
  initialise_ = reinterpret_cast<void (*)()>(dlsym(library_, "heaphammer_initialise"));
  if (!IsIn(Area::kImage, reinterpret_cast<Address>(initialise_))) {
    throw std::runtime_error("something else is loaded at the subject's address, so run without preloaded libraries");
  }
  // The image is linked without RELRO, so each segment keeps the protection that its header gives.
  const auto& header = *At<Elf64_Ehdr>(kImageBase);
  for (const Elf64_Phdr& segment : std::span(At<Elf64_Phdr>(kImageBase + header.e_phoff), header.e_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    if ((segment.p_flags & PF_W) != 0) machine.first_variable = AlignDown(segment.p_vaddr, kPageBytes);
    mappings::Map(AlignDown(segment.p_vaddr, kPageBytes), AlignUp(segment.p_vaddr + segment.p_memsz, kPageBytes),
                  (segment.p_flags & PF_W) != 0 ? PROT_READ | PROT_WRITE : PROT_READ);
  }
  SetThreadLocalImage(dlsym(library_, "heaphammer_tls_image"));
  SetFinaliser(reinterpret_cast<void (*)()>(dlsym(library_, "heaphammer_finalise")));
}

void* Subject::FindEntryPoint(std::string_view name) const {
  return dlsym(library_, std::string(kEntryPrefix).append(name).c_str());
}

void Subject::Initialise() const {
  BeginThread();
  initialise_();
}

}  // namespace heaphammer::check
