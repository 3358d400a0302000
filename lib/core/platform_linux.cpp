#include "platform.hpp"

#include <heddle/dispatcher.hpp>

#include <link.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <exception>
#include <new>

// Weak, so that a sanitized program is noticed even by a library that was built without.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] void __asan_init();
extern "C" [[gnu::weak]] void __tsan_init();
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace heddle {
namespace detail {

namespace {
bool membarrier(int command) noexcept { return syscall(SYS_membarrier, command, 0, 0) == 0; }
}  // namespace

bool can_fence_all_threads() noexcept {
  static const bool registered = __tsan_init == nullptr && membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
  return registered;
}

void fence_all_threads() noexcept {
  // Going on without the barrier would break mutual exclusion.
  if (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) std::terminate();
}

bool under_sanitizer() noexcept { return __asan_init != nullptr || __tsan_init != nullptr; }

bool copy_if_mapped(void* to, const void* from, std::size_t size) noexcept {
  const iovec local{to, size};
  const iovec remote{const_cast<void*>(from), size};  // NOLINT(*-const-cast): it is only read.
  return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

bool in_program_image(const void* address) noexcept {
  const auto holds = [](dl_phdr_info* image, std::size_t /*size*/, void* wanted) {
    const std::uintptr_t offset = *static_cast<std::uintptr_t*>(wanted) - image->dlpi_addr;
    for (int i = 0; i < image->dlpi_phnum; ++i) {
      const auto& segment = image->dlpi_phdr[i];
      if (segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_filesz) return 1;
    }
    return 0;
  };
  auto wanted = reinterpret_cast<std::uintptr_t>(address);
  return dl_iterate_phdr(holds, &wanted) != 0;
}

void* map_aligned(std::size_t size, bool use_huge_pages) {
  void* mapped = mmap(nullptr, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(mapped) & (size - 1);
  char* aligned = static_cast<char*>(mapped) + before;
  if (before != 0) unmap(mapped, before);
  unmap(aligned + size, size - before);
  madvise(aligned, size, use_huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  return aligned;
}

void unmap(void* memory, std::size_t size) noexcept { munmap(memory, size); }

}  // namespace detail

namespace {
using name_buffer = std::array<char, 16>;
}

void set_thread_name(const std::string& name) noexcept {
  name_buffer kept{};
  name.copy(kept.data(), kept.size() - 1);
  pthread_setname_np(pthread_self(), kept.data());
}

std::string thread_name() {
  name_buffer name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return name.data();
}

}  // namespace heddle
