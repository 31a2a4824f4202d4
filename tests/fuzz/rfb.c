/* An input is what a VNC viewer sends after its handshake. It is heard with and without rights. */
#include "common/text.h"
#include "display/seat.h"
#include "tests/fuzz/fuzz.h"

struct outcome {
	struct buffer passed; /* To libvncserver. */
	struct buffer events;
	bool is_refused;
};

static void ignore(void *context)
{
	(void)context;
}

static void collect(struct desk *desk, struct buffer *events)
{
	struct desk_event event;

	while (desk_take(desk, &event, 1) > 0) {
		AUTO_BUFFER struct buffer text = event.text;
		AUTO_BUFFER struct buffer valid = { 0 };

		REQUIRE(text.size <= CLIPBOARD_MAX);
		REQUIRE(text_append_valid(&valid, text.data, text.size) == 0);
		REQUIRE(fuzz_equal(&text, &valid));
		REQUIRE(buffer_printf(events, "%d %u %d %d %d %d;", event.kind, event.keysym,
				      event.is_down, event.buttons, event.x, event.y) == 0);
		REQUIRE(text.size == 0 || buffer_append(events, text.data, text.size) == 0);
	}
}

static struct outcome run(struct pieces pieces, bool may_act)
{
	struct rfb_filter filter = { .width = 100, .height = 100, .stage = RFB_FILTER_AT_MESSAGES };
	struct desk *desk = desk_new(ignore, ignore, NULL);
	struct seat *seat = seat_new(desk, "viewer", may_act);
	AUTO_BUFFER struct buffer unread = { 0 };
	AUTO_BUFFER struct buffer said = { 0 };
	struct outcome outcome = { 0 };
	struct rfb_message message;

	desk_publish(desk, desk_term(desk), 0, "secret", 6);
	while (!outcome.is_refused) {
		ssize_t n = rfb_filter_next(&filter, unread.data, unread.size, &message);
		if (n == 0 && !pieces_next(&pieces, &unread))
			break;

		outcome.is_refused = n < 0 || seat_hear(seat, &message.input, 0) < 0;
		if (n <= 0 || outcome.is_refused)
			continue;

		/* The library gets only a pixel format, encodings or a request for an update. */
		REQUIRE(message.size == 0 || memchr("\0\2\3", message.bytes[0], 3));
		REQUIRE(buffer_append(&outcome.passed, message.bytes, message.size) == 0);
		buffer_consume(&unread, (size_t)n);
		seat_flush(seat, 0);
		collect(desk, &outcome.events);
		REQUIRE(seat_speak(seat, &said) == 0);
	}
	seat_free(seat);
	collect(desk, &outcome.events);
	desk_free(desk);

	/* All that a watcher is told is what the server can do: 16 bytes with CAPS set. */
	for (size_t at = 0; !may_act && at < said.size; at += 16)
		REQUIRE(memcmp(said.data + at, "\3\0\0\0\377\377\377\370\33", 9) == 0);
	return outcome;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct outcome outcomes[] = {
		run(pieces_whole(data, size), true),
		run(pieces_uneven(data, size), true),
		run(pieces_finest(data, size), false),
	};

	REQUIRE(outcomes[0].is_refused == outcomes[1].is_refused);
	REQUIRE(fuzz_equal(&outcomes[0].passed, &outcomes[1].passed));
	REQUIRE(fuzz_equal(&outcomes[0].events, &outcomes[1].events));
	REQUIRE(outcomes[2].events.size == 0);

	for (size_t i = 0; i < 3; i++) {
		buffer_finish(&outcomes[i].passed);
		buffer_finish(&outcomes[i].events);
	}
	return 0;
}
