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

#define READ_SIZE (64 * KIB)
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

	struct buffer input; /* Holds no NUL between reads. */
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
static bool is_surrogate(const uint8_t *text, const uint8_t *end, const char *second)
{
	return end - text >= ESCAPE_SIZE && memcmp(text, "\\u", 2) == 0 &&
	       (text[2] == 'd' || text[2] == 'D') && strchr(second, text[3]);
}

/* A page's strings can hold half a surrogate pair, which jansson refuses. */
static void mend_surrogates(uint8_t *text, size_t size)
{
	static const char high[] = "89abAB", low[] = "cdefCDEF";
	static const uint8_t replacement[ESCAPE_SIZE] = "\\ufffd";
	const uint8_t *end = text + size;

	while (text < end && (text = memchr(text, '\\', (size_t)(end - text)))) {
		if (is_surrogate(text, end, high) && is_surrogate(text + ESCAPE_SIZE, end, low))
			text += ESCAPE_SIZE;
		else if (is_surrogate(text, end, high) || is_surrogate(text, end, low))
			memcpy(text, replacement, ESCAPE_SIZE);
		text += 2;
	}
}

/* Chromium writes 1e20 in full, which is too large for an integer of jansson's. */
static json_t *parse(uint8_t *text, size_t size)
{
	mend_surrogates(text, size);
	return json_loadb((const char *)text, size, JSON_ALLOW_NUL, NULL)
		       ?: json_loadb((const char *)text, size,
				     JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
}

/* text ends with a NUL. An answer that cannot be parsed still ends its call. */
static void dispatch(struct cdp *cdp, uint8_t *text, size_t size)
{
	AUTO_JSON json_t *message = parse(text, size);
	const char *method = field_text(message, "method");
	const char *id = text_after((const char *)text, "{\"id\":");

	if (method) {
		cdp->on_event(field_text(message, "sessionId"), method,
			      json_object_get(message, "params"), cdp->context);
		return;
	}

	AUTO_FREE struct pending *pending = take_pending(cdp, id ? strtoll(id, NULL, 10) : 0);
	const json_t *result = json_object_get(message, "result");
	const char *error = field_text(json_object_get(message, "error"), "message");

	if (pending && json_is_object(result))
		pending->on_answer(result, NULL, pending->context);
	else if (pending)
		pending->on_answer(NULL, error ? error : "The answer cannot be read",
				   pending->context);
}

static int receive(struct cdp *cdp)
{
	struct buffer *input = &cdp->input;
	size_t searched = input->size;

	int r = buffer_reserve(input, READ_SIZE);
	if (r < 0)
		return r;

	ssize_t n = unix_receive(cdp->fd, input->data + input->size, buffer_room(input), NULL);
	if (n <= 0)
		return n == -EAGAIN ? 0 : -EPIPE;
	input->size += (size_t)n;

	for (const uint8_t *end; (end = memchr(input->data + searched, 0, input->size - searched));
	     searched = 0) {
		size_t size = (size_t)(end - input->data);

		dispatch(cdp, input->data, size);
		buffer_consume(input, size + 1);
	}
	return input->size > CDP_MESSAGE_MAX ? -EMSGSIZE : 0;
}

static int flush(struct cdp *cdp)
{
	struct iovec part = { cdp->output.data, cdp->output.size };

	ssize_t n = unix_send(cdp->fd, &part, 1, -1);
	if (n < 0 && n != -EAGAIN)
		return (int)n;
	if (n > 0)
		buffer_consume(&cdp->output, (size_t)n);
	watch_set(cdp->watch, WATCH_READ | (cdp->output.size > 0 ? WATCH_WRITE : 0));
	return 0;
}

static void on_ready(void *context, int events)
{
	struct cdp *cdp = context;

	if (((events & WATCH_WRITE) && flush(cdp) < 0) ||
	    ((events & WATCH_READ) && receive(cdp) < 0))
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
	buffer_finish(&cdp->input);
	buffer_finish(&cdp->output);
	free(cdp);
}
