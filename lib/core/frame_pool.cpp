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

constexpr std::size_t size_classes = detail::size_class_of(detail::largest_pooled) + 1;
constexpr std::size_t chunk_size = std::size_t{2} << 20;
constexpr std::size_t spare_chunks = 4;
constexpr std::size_t chunks_before_huge_pages = 4;

constexpr std::size_t size_of(std::size_t size_class) noexcept {
  return std::max<std::size_t>(size_class, 1) * detail::pool_granule;
}

/// How many blocks a thread takes from the chunks at once. It keeps four times that at most.
constexpr std::size_t batch_of(std::size_t size_class) noexcept {
  return std::clamp<std::size_t>(16384 / size_of(size_class), 16, 128);
}

// A thread's list ends in a block that is no memory of the pool's, and the only one without a `next`.
struct free_block {
  free_block* next;
  std::size_t room;  // On a thread's list: how many more may go on top of this one.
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

  /// Gives a list of at least one block and at most `count`, with `room` above its first, that ends in `bottom`.
  free_block* take(std::size_t size_class, std::size_t count, std::size_t room, free_block* bottom) {
    shelf& sized = shelves_[size_class];
    const std::lock_guard held(sized.mutex);
    free_block* first = nullptr;
    free_block** end = &first;
    for (std::size_t taken = 0; taken == 0;) {
      if (sized.with_room.empty()) sized.with_room.push_back(add_chunk(sized));
      chunk& source = *sized.with_room.first();
      for (; taken < count && (*end = source.take(size_of(size_class))) != nullptr; ++taken) {
        (*end)->room = room + taken;
        end = &(*end)->next;
      }
      if (taken < count) source.unlink();
    }
    *end = bottom;
    return first;
  }

  void give_back(std::size_t size_class, free_block* list) noexcept {
    shelf& sized = shelves_[size_class];
    const std::lock_guard held(sized.mutex);
    while (list->next != nullptr) {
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
constinit free_block closed{nullptr, 0};

constinit std::array<free_block, size_classes> open_bottoms = [] {
  std::array<free_block, size_classes> bottoms{};
  for (std::size_t size_class = 0; size_class < size_classes; ++size_class)
    bottoms[size_class].room = 4 * batch_of(size_class);
  return bottoms;
}();

constexpr std::array<free_block*, size_classes> all_closed() noexcept {
  std::array<free_block*, size_classes> lists{};
  lists.fill(&closed);
  return lists;
}

constinit thread_local std::array<free_block*, size_classes> free_lists = all_closed();
constinit thread_local bool exiting = false;

struct flush_at_exit {
  flush_at_exit() = default;
  flush_at_exit(const flush_at_exit&) = delete;
  flush_at_exit& operator=(const flush_at_exit&) = delete;
  ~flush_at_exit() {
    exiting = true;
    for (std::size_t size_class = 0; size_class < size_classes; ++size_class) {
      free_block* kept = std::exchange(free_lists[size_class], &closed);
      if (kept->next != nullptr) shared_chunks::instance().give_back(size_class, kept);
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

/// What this thread's list ends in from now on.
free_block* bottom_of(std::size_t size_class) noexcept {
  if (exiting) return &closed;
  static thread_local const flush_at_exit flush;
  return &open_bottoms[size_class];
}

[[gnu::noinline]] void* take_slowly(std::size_t size_class) {
  if (bypassed()) return ::operator new(size_of(size_class));
  free_block* bottom = bottom_of(size_class);
  const std::size_t count = bottom->room != 0 ? batch_of(size_class) : 1;
  free_block* taken = shared_chunks::instance().take(size_class, count, 3 * count, bottom);
  free_lists[size_class] = taken->next;
  return taken;
}

[[gnu::noinline]] void give_slowly(void* memory, std::size_t size_class) noexcept {
  if (bypassed()) return ::operator delete(memory);
  // The whole list goes, so that no block lingers at its bottom and keeps a chunk alive.
  free_block* full = std::exchange(free_lists[size_class], bottom_of(size_class));
  shared_chunks::instance().give_back(size_class, new (memory) free_block{full, 0});
}

}  // namespace

void* detail::take_block(std::size_t size_class) {
  free_block* block = free_lists[size_class];
  if (block->next == nullptr) [[unlikely]] {
    return take_slowly(size_class);
  }
  free_lists[size_class] = block->next;
  return block;
}

void detail::give_block(void* memory, std::size_t size_class) noexcept {
  free_block* top = free_lists[size_class];
  if (top->room == 0) [[unlikely]] {
    return give_slowly(memory, size_class);
  }
  free_lists[size_class] = new (memory) free_block{top, top->room - 1};
}

}  // namespace heddle
