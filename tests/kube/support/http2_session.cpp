#include "tests/kube/support/http2_session.hpp"

#include <nghttp2/nghttp2.h>

#include <vector>

namespace kube::test {
namespace {

std::string text_at(const std::uint8_t* bytes, std::size_t count) {
  return {reinterpret_cast<const char*>(bytes), count};
}

nghttp2_nv field(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

}  // namespace

struct Http2Session::Callbacks {
  static Stream& stream(void* self, std::int32_t id) {
    return static_cast<Http2Session*>(self)->streams_[id];
  }

  static int on_header(nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                       std::uint8_t, void* self) {
    stream(self, frame->hd.stream_id).headers[text_at(name, name_size)] =
        text_at(value, value_size);
    return 0;
  }

  static int on_data(nghttp2_session*, std::uint8_t, std::int32_t id, const std::uint8_t* bytes,
                     std::size_t count, void* self) {
    stream(self, id).body += text_at(bytes, count);
    return 0;
  }

  static int on_frame(nghttp2_session*, const nghttp2_frame* frame, void* self) {
    const bool of_request = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    if (of_request && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
      static_cast<Http2Session*>(self)->complete_.push_back(frame->hd.stream_id);
    }
    return 0;
  }

  static ssize_t read_answer(nghttp2_session*, std::int32_t id, std::uint8_t* bytes,
                             std::size_t most, std::uint32_t* flags, nghttp2_data_source*,
                             void* self) {
    Stream& answer = stream(self, id);
    if (answer.unsent.empty() && !answer.ended) return NGHTTP2_ERR_DEFERRED;
    const std::size_t count = answer.unsent.copy(reinterpret_cast<char*>(bytes), most);
    answer.unsent.erase(0, count);
    if (answer.unsent.empty() && answer.ended) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(count);
  }
};

Http2Session::Http2Session() {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_session_callbacks_new(&callbacks);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::on_data);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::on_frame);
  nghttp2_session_server_new(&session_, callbacks, this);
  nghttp2_session_callbacks_del(callbacks);
  const nghttp2_settings_entry streams{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, 100};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, &streams, 1);
}

Http2Session::~Http2Session() { nghttp2_session_del(session_); }

void Http2Session::receive(std::string_view bytes) {
  nghttp2_session_mem_recv(session_, reinterpret_cast<const std::uint8_t*>(bytes.data()),
                           bytes.size());
}

std::string Http2Session::take_output() {
  std::string output;
  const std::uint8_t* bytes = nullptr;
  for (ssize_t count = 0; (count = nghttp2_session_mem_send(session_, &bytes)) > 0;) {
    output += text_at(bytes, count);
  }
  return output;
}

std::optional<Http2Session::Request> Http2Session::take_request() {
  if (complete_.empty()) return std::nullopt;
  current_ = complete_.front();
  complete_.pop_front();
  Stream& stream = streams_[current_];
  std::string head = stream.headers[":method"] + " " + stream.headers[":path"] + " HTTP/2\r\n";
  for (const auto& [name, value] : stream.headers) head += name + ": " + value + "\r\n";
  return Request{head + "\r\n", std::move(stream.body)};
}

void Http2Session::begin(int status, const HttpHeaders& headers) {
  const std::string code = std::to_string(status);
  std::vector fields{field(":status", code)};
  for (const auto& [name, value] : headers) fields.push_back(field(name, value));
  const nghttp2_data_provider body{.read_callback = Callbacks::read_answer};
  nghttp2_submit_response(session_, current_, fields.data(), fields.size(), &body);
}

void Http2Session::write(std::string_view bytes) {
  streams_[current_].unsent += bytes;
  nghttp2_session_resume_data(session_, current_);
}

void Http2Session::end() {
  streams_[current_].ended = true;
  nghttp2_session_resume_data(session_, current_);
}

void Http2Session::reset() {
  nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, current_, NGHTTP2_INTERNAL_ERROR);
}

void Http2Session::go_away() {
  nghttp2_submit_goaway(session_, NGHTTP2_FLAG_NONE, current_, NGHTTP2_NO_ERROR, nullptr, 0);
}

}  // namespace kube::test
