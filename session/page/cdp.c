#include "session/page/cdp.h"

#include <string.h>
#include <sys/queue.h>

#include "common/buffer.h"
#include "common/field.h"
#include "common/frame.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "common/unix.h"
#include "session/page/split.h"

#define READ_SIZE (256 * KIB)
#define OUTPUT_HIGH MIB
#define ESCAPE_SIZE 6

struct pending {
	LIST_ENTRY(pending) link;
	json_int_t id;
	cdp_answer_fn *on_answer;
	void *context;
};

struct cdp {
	int fd;
	struct watch *watch; /* NULL once it has hung up. */
	cdp_event_fn *on_event;
	void *context;

	const struct cdp_tap *tap;

	struct split input;
	struct buffer output;

	LIST_HEAD(, pending) pending;
	json_int_t last_id;
};

static void hang_up(struct cdp *cdp)
{
	watch_free(take_ptr(&cdp->watch));
	close_fd(&cdp->fd);
}

/* The caller frees it. */
static struct pending *take_pending(struct cdp *cdp, json_int_t id)
{
	struct pending *pending;

	LIST_FOREACH(pending, &cdp->pending, link)
		if (pending->id == id)
			break;
	if (pending)
		LIST_REMOVE(pending, link);
	return pending;
}

void cdp_cancel(struct cdp *cdp, json_int_t id)
{
	free(take_pending(cdp, id));
}

/* Whether text starts with a \u escape whose first two digits are d and one of `second`. */
static bool is_surrogate(const char *text, const char *end, const char *second)
{
	return end - text >= ESCAPE_SIZE && text_after(text, "\\u") &&
	       (text[2] == 'd' || text[2] == 'D') && strchr(second, text[3]);
}

/* A page's strings can hold half a surrogate pair, which jansson refuses. */
static void mend_surrogates(char *text, size_t size)
{
	static const char high[] = "89abAB", low[] = "cdefCDEF";
	static const char replacement[] = { '\\', 'u', 'f', 'f', 'f', 'd' };
	const char *end = text + size;

	while (text < end && (text = memchr(text, '\\', (size_t)(end - text)))) {
		if (is_surrogate(text, end, high) && is_surrogate(text + ESCAPE_SIZE, end, low))
			text += ESCAPE_SIZE;
		else if (is_surrogate(text, end, high) || is_surrogate(text, end, low))
			memcpy(text, replacement, sizeof(replacement));
		text += 2;
	}
}

/* Chromium writes 1e20 in full, which is too large for an integer of jansson's. */
static json_t *parse_in_place(char *text, size_t size)
{
	mend_surrogates(text, size);
	return json_loadb(text, size, JSON_ALLOW_NUL, NULL)
		       ?: json_loadb(text, size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
}

json_t *cdp_parse(const char *text, size_t size)
{
	AUTO_BUFFER struct buffer copy = { 0 };

	return buffer_append(&copy, text, size) < 0 ? NULL
						    : parse_in_place((char *)copy.data, size);
}

/* Chromium puts it first, so it is found also in an answer that cannot be parsed. */
static json_int_t id_of(const char *text)
{
	const char *digits = text_after(text, "{\"id\":");

	return digits ? strtoll(digits, NULL, 10) : 0;
}

static void dispatch(struct cdp *cdp, char *text, size_t size)
{
	if (cdp->tap && cdp->tap->take(text, size))
		return;

	AUTO_JSON json_t *message = parse_in_place(text, size);
	const char *method = field_text(message, "method");

	if (method) {
		cdp->on_event(field_text(message, "sessionId"), method,
			      json_object_get(message, "params"), cdp->context);
		return;
	}

	AUTO_FREE struct pending *pending = take_pending(cdp, id_of(text));
	const json_t *result = json_object_get(message, "result");
	const char *error = field_text(json_object_get(message, "error"), "message");

	if (pending && json_is_object(result))
		pending->on_answer(result, NULL, pending->context);
	else if (pending)
		pending->on_answer(NULL, error ?: "The answer cannot be read", pending->context);
}

static void on_message(char *text, size_t size, bool is_whole, void *cdp)
{
	if (is_whole) {
		dispatch(cdp, text, size);
	} else if (id_of(text) != 0) {
		AUTO_FREE char *error =
			must_format("{\"id\":%lld,\"error\":{\"code\":-32000,\"message\":"
				    "\"The answer is larger than %zu MiB\"}}",
				    id_of(text), CDP_MESSAGE_MAX / MIB);

		dispatch(cdp, error, strlen(error));
	}
}

static int receive(struct cdp *cdp)
{
	static uint8_t bytes[READ_SIZE];

	ssize_t n = unix_receive(cdp->fd, bytes, sizeof(bytes), NULL);
	if (n <= 0)
		return n == -EAGAIN ? 0 : -EPIPE;
	split_feed(&cdp->input, bytes, (size_t)n);
	return 0;
}

bool cdp_is_behind(const struct cdp *cdp)
{
	return cdp->output.size > OUTPUT_HIGH;
}

static int flush(struct cdp *cdp)
{
	struct iovec part = { cdp->output.data, cdp->output.size };

	ssize_t n = unix_send(cdp->fd, &part, 1, -1);
	if (n < 0 && n != -EAGAIN)
		return (int)n;
	if (n > 0)
		buffer_consume(&cdp->output, (size_t)n);
	if (cdp->output.size == 0)
		buffer_finish(&cdp->output);
	watch_set(cdp->watch, WATCH_READ | (cdp->output.size > 0 ? WATCH_WRITE : 0));
	return 0;
}

static void on_ready(void *context, int events)
{
	struct cdp *cdp = context;

	if (((events & WATCH_WRITE) && flush(cdp) < 0) ||
	    ((events & WATCH_READ) && receive(cdp) < 0))
		hang_up(cdp);
	else if ((events & WATCH_WRITE) && cdp->tap && !cdp_is_behind(cdp))
		cdp->tap->on_drained();
}

void cdp_set_tap(struct cdp *cdp, const struct cdp_tap *tap)
{
	cdp->tap = tap;
}

void cdp_send(struct cdp *cdp, struct buffer *message)
{
	int r = 0;

	if (!cdp->watch)
		return;
	if (cdp->output.size > 0) {
		r = buffer_append(&cdp->output, message->data, message->size);
	} else {
		buffer_finish(&cdp->output);
		cdp->output = buffer_take(message);
	}
	if (r < 0 || flush(cdp) < 0)
		hang_up(cdp);
}

json_int_t cdp_call(struct cdp *cdp, const struct cdp_request *request)
{
	json_int_t id = ++cdp->last_id;
	AUTO_JSON json_t *message =
		json_pack("{sI ss ss* so*}", "id", id, "method", request->method, "sessionId",
			  request->session, "params", request->params);

	if (!cdp->watch)
		return id;
	if (cdp->output.size > CDP_MESSAGE_MAX || frame_append_json(&cdp->output, message) < 0 ||
	    buffer_append(&cdp->output, "", 1) < 0 || flush(cdp) < 0) {
		hang_up(cdp);
		return id;
	}

	if (request->on_answer) {
		struct pending *pending = must_alloc(sizeof(*pending));

		pending->id = id;
		pending->on_answer = request->on_answer;
		pending->context = request->context;
		LIST_INSERT_HEAD(&cdp->pending, pending, link);
	}
	return id;
}

struct cdp *cdp_new(int fd, cdp_event_fn *on_event, void *context)
{
	struct cdp *cdp = must_alloc(sizeof(*cdp));

	*cdp = (struct cdp){ .fd = fd, .on_event = on_event, .context = context };
	cdp->input = (struct split){ CDP_MESSAGE_MAX, on_message, .context = cdp };
	cdp->watch = watch_new(fd, WATCH_READ, on_ready, cdp);
	if (!cdp->watch)
		hang_up(cdp);
	return cdp;
}

void cdp_free(struct cdp *cdp)
{
	if (!cdp)
		return;
	hang_up(cdp);
	while (!LIST_EMPTY(&cdp->pending))
		cdp_cancel(cdp, LIST_FIRST(&cdp->pending)->id);
	buffer_finish(&cdp->input.partial);
	buffer_finish(&cdp->output);
	free(cdp);
}
