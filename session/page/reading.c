#include "session/page/reading.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/gather.h"

/* Of `max_chars`, this much is kept for the notes at the end. */
#define NOTES_LENGTH 200

#define UNSEEN_NOTE "[More is out of view: scroll, or read with filter \"all\".]\n"

/* Lengths are in UTF-16 units, as the script counts them. */
struct reading {
	struct gathering gathering;
	size_t offset;
	size_t limit; /* Where the answer has to end. */

	struct buffer text; /* From the start of the page. */
	size_t length;
	bool has_unseen;
	int error;
};

static size_t units_of_byte(uint8_t byte)
{
	if ((byte & 0xc0) == 0x80)
		return 0;
	return byte >= 0xf0 ? 2 : 1;
}

static size_t length_of(const uint8_t *text, size_t size)
{
	size_t length = 0;

	for (size_t i = 0; i < size; i++)
		length += units_of_byte(text[i]);
	return length;
}

/* How many bytes the whole characters within that length take. */
static size_t size_of(const struct buffer *text, size_t length)
{
	size_t size = 0;

	while (size < text->size && units_of_byte(text->data[size]) <= length)
		length -= units_of_byte(text->data[size++]);
	return size;
}

/* Returns whether there is room for more. */
static bool append(struct reading *reading, const char *text, size_t size)
{
	reading->error = buffer_append(&reading->text, text, size);
	reading->length += length_of((const uint8_t *)text, size);
	return reading->error == 0 && reading->length <= reading->limit;
}

static bool take_part(struct errand *errand, struct document *document, const json_t *part)
{
	struct reading *reading = errand->state;
	char mark[32];

	if (json_is_string(part))
		return append(reading, json_string_value(part), json_string_length(part));
	if (!json_is_integer(part)) {
		reading->has_unseen |= field_is_true(part, "has_unseen");
		return true;
	}

	json_int_t ref = document ? documents_ref(document, json_integer_value(part)) : -ENOENT;
	if (ref < 0)
		return append(reading, "[no ref]", strlen("[no ref]"));
	return append(reading, mark, (size_t)snprintf(mark, sizeof(mark), "[ref_%lld]", ref));
}

static bool miss_frame(struct errand *errand, const json_t *request)
{
	int level = (int)MAX(0, MIN(field_integer(request, "level"), 1000));
	AUTO_FREE char *note = must_format("%*s[This frame could not be read.]\n", level, "");

	return append(errand->state, note, strlen(note));
}

static void set_room(struct errand *errand, json_t *request)
{
	const struct reading *reading = errand->state;

	json_object_set_new(request, "room",
			    json_integer((json_int_t)(reading->limit - reading->length)));
}

/* After a line if one ends in the second half, or else after a word, or else anywhere. */
static size_t cut_between(const struct buffer *text, size_t start, size_t end)
{
	size_t half = (end - start) / 2;
	const uint8_t *from = text->data + end - half;
	const uint8_t *last = memrchr(from, '\n', half) ?: memrchr(from, ' ', half);

	return last ? (size_t)(last - text->data) + 1 : end;
}

static void reply(struct errand *errand)
{
	struct reading *reading = errand->state;
	struct buffer *text = &reading->text;
	size_t start = size_of(text, reading->offset);
	bool is_cut = reading->length > reading->limit;
	json_t *next = NULL;
	int r = reading->error;

	if (r == 0 && is_cut) {
		text->size = cut_between(text, start, size_of(text, reading->limit));
		next = json_integer((json_int_t)length_of(text->data, text->size));
		r = buffer_printf(
			text, "%s[Cut here: for the rest, call again with offset %lld.]\n",
			text->data[text->size - 1] == '\n' ? "" : "\n", json_integer_value(next));
	}
	if (r == 0 && reading->has_unseen)
		r = buffer_append_text(text, UNSEEN_NOTE);
	if (r < 0 || buffer_terminate(text) < 0) {
		json_decref(next);
		errand_fail(errand, FAULT_TOO_LARGE, "There is not enough memory for the text.");
		return;
	}

	size_t size = text->size - start;
	if (size > 0 && text->data[text->size - 1] == '\n')
		size--;
	errand_reply(errand,
		     json_pack("{so sb so*}", "text", text_to_json(text->data + start, size),
			       "truncated", is_cut, "next_offset", next));
}

/* Takes request. */
static void start(struct errand *errand, const struct gather_kind *kind, json_int_t document_id,
		  json_t *request)
{
	struct reading *reading = errand->state;
	const json_t *params = errand->call->params;

	reading->offset = (size_t)field_integer(params, "offset");
	reading->limit =
		reading->offset + (size_t)field_integer(params, "max_chars") - NOTES_LENGTH;
	gather_start(errand, kind, document_id, request);
}

static void run_read(struct errand *errand)
{
	static const struct gather_kind kind = { "read", set_room, take_part, miss_frame, reply };
	const json_t *params = errand->call->params;
	bool has_ref = field_exists(params, "ref");
	struct element root = { 0 };

	if (has_ref && world_element(errand, &root) < 0)
		return;

	const char *filter = field_text(params, "filter") ?: has_ref ? "all" : "viewport";
	start(errand, &kind, root.document_id,
	      json_pack("{ss sI so*}", "filter", filter, "depth", field_integer(params, "depth"),
			"handle", has_ref ? json_integer(root.handle) : NULL));
}

static void run_text(struct errand *errand)
{
	static const struct gather_kind kind = { "text", set_room, take_part, miss_frame, reply };

	start(errand, &kind, 0, json_object());
}

static void finish(struct errand *errand)
{
	struct reading *reading = errand->state;

	gather_finish(errand);
	buffer_finish(&reading->text);
}

#define READING_KIND(function)                                                             \
	{                                                                                  \
		.run = (function), .state_size = sizeof(struct reading), .finish = finish, \
		.is_heavy = true                                                           \
	}

void reading_read(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = READING_KIND(run_read);

	(void)context;
	world_start(&kind, call);
}

void reading_text(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = READING_KIND(run_text);

	(void)context;
	world_start(&kind, call);
}
