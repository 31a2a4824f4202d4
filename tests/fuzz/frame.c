/* An input is what a worker sends on its socket, while a few requests wait for it. */
#include <sys/socket.h>
#include <uv.h>

#include "common/frame.h"
#include "common/own.h"
#include "common/peer.h"
#include "tests/fuzz/fuzz.h"

#define REQUESTS 3
#define FRAME_MAX (2 * KIB)
#define JSON_MAX KIB

/* What the peer's owner was told, in order. */
struct transcript {
	struct buffer text;
	size_t answers;
	bool is_closed;
};

/* What was read can be written, and reads as the same again. */
static void note(struct transcript *transcript, const json_t *json, const uint8_t *tail,
		 size_t size)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_JSON json_t *again = NULL;
	struct frame frame;
	struct fault fault;

	REQUIRE(json_is_object(json) && size <= FRAME_MAX && !transcript->is_closed);
	REQUIRE(frame_append_head(&bytes, json) == 0 && buffer_append(&bytes, tail, size) == 0);
	REQUIRE(frame_split(bytes.data, bytes.size, &frame) == 0 && frame.tail_size == size);
	REQUIRE(frame_parse_json(frame.json, frame.json_size, &again, &fault) == 0);
	REQUIRE(json_equal(json, again));
	REQUIRE(buffer_append(&transcript->text, bytes.data, bytes.size) == 0);
}

static void on_answer(struct peer_answer *answer, void *context)
{
	struct transcript *transcript = context;

	REQUIRE(answer->fd < 0 && !answer->result != !answer->fault);
	transcript->answers++;
	if (answer->fault)
		REQUIRE(buffer_printf(&transcript->text, "%s: %s\n",
				      fault_kind_name(answer->fault->kind),
				      answer->fault->message) == 0);
	else
		note(transcript, answer->result, answer->data, answer->size);
}

static void on_call(const char *method, struct peer_call *call, void *context)
{
	struct transcript *transcript = context;

	REQUIRE(buffer_append_text(&transcript->text, method) == 0);
	note(transcript, call->params, call->data, call->size);
	peer_fail(call, FAULT_UNKNOWN_METHOD, "%s", method);
}

static void on_close(struct peer *peer, void *context)
{
	struct transcript *transcript = context;

	REQUIRE(!peer_is_open(peer) && !transcript->is_closed);
	transcript->is_closed = true;
}

static void hear(struct pieces pieces, struct transcript *transcript)
{
	const struct peer_options options = {
		.name = "worker",
		.context = transcript,
		.on_unlisted = on_call,
		.on_close = on_close,
		.json_max = JSON_MAX,
		.frame_max = FRAME_MAX,
	};
	const struct peer_request request = { "ask", .on_answer = on_answer,
					      .context = transcript };
	AUTO_BUFFER struct buffer piece = { 0 };
	int pair[2];

	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) == 0);

	struct peer *peer = peer_new(pair[0], &options);
	for (int i = 0; i < REQUESTS; i++)
		peer_ask(peer, &request);

	while (!transcript->is_closed && pieces_next(&pieces, &piece)) {
		REQUIRE(write(pair[1], piece.data, piece.size) == (ssize_t)piece.size);
		buffer_consume(&piece, piece.size);
		uv_run(uv_default_loop(), UV_RUN_NOWAIT);
	}
	shutdown(pair[1], SHUT_WR);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	peer_free(peer);
	close(pair[1]);
	REQUIRE(transcript->is_closed && transcript->answers == REQUESTS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct transcript whole = { 0 }, cut = { 0 };

	hear(pieces_whole(data, size), &whole);
	hear(pieces_uneven(data, size), &cut);
	REQUIRE(fuzz_equal(&whole.text, &cut.text));
	buffer_finish(&whole.text);
	buffer_finish(&cut.text);
	return 0;
}
