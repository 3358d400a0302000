#include "fault.hpp"

namespace heddle::http::detail {

refusal refusal_for(fault cause) {
  switch (cause) {
    case fault::none:
    case fault::request_line:
      break;
    case fault::target:
      return {400, "the request target must be a path or an http URL, in ASCII and without a fragment"};
    case fault::method:
      return {501, "the method is not supported"};
    case fault::version:
      return {505, "only HTTP/1.1 and HTTP/1.0 are spoken here"};
    case fault::line_ending:
      return {400, "a line must end with CR LF"};
    case fault::field_name:
      return {400, "a field name must be a token, followed at once by a colon"};
    case fault::field_value:
      return {400, "a field value must not hold a control character"};
    case fault::folded_field:
      return {400, "a field line must not start with white space"};
    case fault::head_size:
      return {431, "the head or the trailer section is too large"};
    case fault::field_count:
      return {431, "there are too many fields"};
    case fault::host:
      return {400, "there must be exactly one valid Host field"};
    case fault::content_length:
      return {400, "Content-Length must be one decimal number, given once"};
    case fault::ambiguous_length:
      return {400, "Transfer-Encoding must end with chunked, and goes with neither Content-Length nor HTTP/1.0"};
    case fault::transfer_coding:
      return {501, "chunked is the only transfer coding supported"};
    case fault::expectation:
      return {417, "100-continue is the only expectation supported"};
    case fault::chunk_size:
      return {400, "a chunk must start with its size in hexadecimal"};
    case fault::chunk_extension:
      return {400, "a chunk extension is malformed or too long"};
    case fault::trailer:
      return {400, "a field that frames the message must not be a trailer"};
  }
  return {400, "the request line must be METHOD TARGET HTTP/1.1"};
}

}  // namespace heddle::http::detail
