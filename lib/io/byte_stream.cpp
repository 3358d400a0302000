#include <heddle/io/byte_stream.hpp>

namespace heddle::io {

task<result<>> byte_stream::write_all_bytes(bytes data) {
  while (!data.empty()) {
    const result<std::size_t> written = co_await write_bytes(data);
    if (!written) co_return {written.error};
    data.remove_prefix(written.value);
  }
  co_return {};
}

}  // namespace heddle::io
