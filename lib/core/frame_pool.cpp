// Each thread keeps a bounded free list for each size. Behind those stand shared chunks, each of one size, which go
// back to the system once they are empty.

#include <heddle/frame_pool.hpp>
#include <heddle/intrusive_list.hpp>

#include "platform.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <utility>

namespace heddle {
namespace {

constexpr std::size_t granule = 16;
constexpr std::size_t size_classes = 129;
constexpr std::size_t largest = (size_classes - 1) * granule;
constexpr std::size_t chunk_size = std::size_t{2} << 20;
constexpr std::size_t spare_chunks = 4;
constexpr std::size_t chunks_before_huge_pages = 4;

std::size_t class_of(std::size_t size) noexcept { return (size + granule - 1) / granule; }
std::size_t size_of(std::size_t size_class) noexcept { return std::max<std::size_t>(size_class, 1) * granule; }

/// How many blocks a thread takes from the chunks at once. It keeps four times that at most.
std::uint32_t batch_of(std::size_t size_class) noexcept {
  return static_cast<std::uint32_t>(std::clamp<std::size_t>(16384 / size_of(size_class), 16, 128));
}

struct free_block {
  free_block* next;
};

struct alignas(64) chunk : list_node<chunk> {
  free_block* freed = nullptr;
  std::size_t untouched = sizeof(chunk);  // The offset of the first block that was never handed out.
  std::size_t in_use = 0;

  static chunk& of(free_block* block) noexcept {
    char* address = reinterpret_cast<char*>(block);
    return *reinterpret_cast<chunk*>(address - (reinterpret_cast<std::uintptr_t>(address) & (chunk_size - 1)));
  }

  free_block* take(std::size_t size) noexcept {
    free_block* block = freed;
    if (block != nullptr) {
      freed = block->next;
    } else if (untouched + size <= chunk_size) {
      block = reinterpret_cast<free_block*>(reinterpret_cast<char*>(this) + std::exchange(untouched, untouched + size));
    } else {
      return nullptr;
    }
    ++in_use;
    return block;
  }
};

class shared_chunks {
 public:
  /// Never destroyed, since frames may be freed while the process exits.
  static shared_chunks& instance() {
    static auto* const chunks = new shared_chunks;
    return *chunks;
  }

  /// Gives a list of at least one block and at most `count`, which it sets to the number given.
  free_block* take(std::size_t size_class, std::uint32_t& count) {
    shelf& sized = shelves_[size_class];
    const std::lock_guard held(sized.mutex);
    free_block* first = nullptr;
    free_block** end = &first;
    std::uint32_t taken = 0;
    while (taken == 0) {
      if (sized.with_room.empty()) sized.with_room.push_back(add_chunk(sized));
      chunk& source = *sized.with_room.first();
      for (; taken < count && (*end = source.take(size_of(size_class))) != nullptr; ++taken) end = &(*end)->next;
      if (taken < count) source.unlink();
    }
    *end = nullptr;
    count = taken;
    return first;
  }

  void give_back(std::size_t size_class, free_block* list) noexcept {
    shelf& sized = shelves_[size_class];
    const std::lock_guard held(sized.mutex);
    while (list != nullptr) {
      free_block* block = std::exchange(list, list->next);
      chunk& home = chunk::of(block);
      block->next = std::exchange(home.freed, block);
      if (!home.linked()) sized.with_room.push_back(home);
      if (--home.in_use == 0) remove_chunk(sized, home);
    }
  }

 private:
  struct shelf {
    std::mutex mutex;
    intrusive_list<chunk> with_room;
    std::size_t chunks = 0;
  };

  chunk& add_chunk(shelf& sized) {
    void* memory = nullptr;
    {
      const std::lock_guard held(spare_mutex_);
      if (spare_count_ != 0) memory = spare_[--spare_count_];
    }
    if (memory == nullptr) memory = detail::map_aligned(chunk_size, sized.chunks >= chunks_before_huge_pages);
    ++sized.chunks;
    return *new (memory) chunk;
  }

  void remove_chunk(shelf& sized, chunk& empty) noexcept {
    empty.unlink();
    --sized.chunks;
    const std::lock_guard held(spare_mutex_);
    if (spare_count_ < spare_chunks) {
      spare_[spare_count_++] = &empty;
    } else {
      detail::unmap(&empty, chunk_size);
    }
  }

  std::array<shelf, size_classes> shelves_;
  std::mutex spare_mutex_;
  std::array<void*, spare_chunks> spare_{};
  std::size_t spare_count_ = 0;
};

// With no block and no room, as at first, under a sanitizer, and once the thread is exiting, both paths go the slow
// way.
struct free_list {
  free_block* first = nullptr;
  std::uint32_t room = 0;
  bool open = false;
};

constinit thread_local std::array<free_list, size_classes> free_lists{};
constinit thread_local bool exiting = false;

struct flush_at_exit {
  flush_at_exit() = default;
  flush_at_exit(const flush_at_exit&) = delete;
  flush_at_exit& operator=(const flush_at_exit&) = delete;
  ~flush_at_exit() {
    exiting = true;
    for (std::size_t size_class = 0; size_class < size_classes; ++size_class) {
      free_block* kept = std::exchange(free_lists[size_class], {}).first;
      if (kept != nullptr) shared_chunks::instance().give_back(size_class, kept);
    }
  }
};

/// Tools that watch memory see only what comes from `operator new`.
bool bypassed() noexcept {
  static const bool off = [] {
    const char* setting = std::getenv("HEDDLE_FRAME_POOL");
    return detail::under_sanitizer() || (setting != nullptr && std::string_view(setting) == "off");
  }();
  return off;
}

/// Says whether this thread may keep blocks.
bool open_list(std::size_t size_class) noexcept {
  free_list& list = free_lists[size_class];
  if (!list.open && !exiting) {
    static thread_local const flush_at_exit flush;
    list = {nullptr, 4 * batch_of(size_class), true};
  }
  return list.open;
}

[[gnu::noinline]] void* allocate_slowly(std::size_t size) {
  if (size > largest || bypassed()) return ::operator new(size);
  const std::size_t size_class = class_of(size);
  std::uint32_t count = open_list(size_class) ? batch_of(size_class) : 1;
  free_block* taken = shared_chunks::instance().take(size_class, count);
  free_lists[size_class].first = taken->next;
  free_lists[size_class].room -= count - 1;
  return taken;
}

[[gnu::noinline]] void free_slowly(void* memory, std::size_t size) noexcept {
  if (size > largest || bypassed()) return ::operator delete(memory);
  const std::size_t size_class = class_of(size);
  const bool keeps = open_list(size_class);
  free_list& list = free_lists[size_class];
  list.first = new (memory) free_block{list.first};
  if (list.room != 0) {
    --list.room;
    return;
  }
  // The whole list goes, so that no block lingers at its bottom and keeps a chunk alive.
  shared_chunks::instance().give_back(size_class, std::exchange(list.first, nullptr));
  if (keeps) list.room = 4 * batch_of(size_class);
}

}  // namespace

void* pool_allocate(std::size_t size) {
  if (size <= largest) [[likely]] {
    free_list& list = free_lists[class_of(size)];
    if (free_block* block = list.first) [[likely]] {
      list.first = block->next;
      ++list.room;
      return block;
    }
  }
  return allocate_slowly(size);
}

void pool_free(void* memory, std::size_t size) noexcept {
  if (size <= largest) [[likely]] {
    free_list& list = free_lists[class_of(size)];
    if (list.room != 0) [[likely]] {
      --list.room;
      list.first = new (memory) free_block{list.first};
      return;
    }
  }
  free_slowly(memory, size);
}

}  // namespace heddle
