/*
 * An input is one direction of a connection, tried as requests and as responses. It is passed on
 * as the proxy would, and what comes out is read here by rules too strict to have two meanings.
 */
#include "common/own.h"
#include "common/text.h"
#include "proxy/message.h"
#include "tests/fuzz/canonical.h"

#define MESSAGES_MAX 8
#define SECRET "s3s3cr3t"
#define LAST_CHUNK "0\r\n\r\n"

struct route {
	enum message_kind kind;
	bool scrubbed;
};

/* What became of one message. */
struct passage {
	enum message_part part;
	bool refused;
	size_t left; /* Of the input, once the message is complete. */
	struct buffer head;
	struct buffer body;
	struct buffer content; /* The body, without the framing of its chunks. */
};

#define AUTO_PASSAGE __attribute__((cleanup(passage_finish)))

static void passage_finish(struct passage *passage)
{
	buffer_finish(&passage->head);
	buffer_finish(&passage->body);
	buffer_finish(&passage->content);
}

/* Counts the fields of a written head that have that name, and gives the last one's value. */
static size_t count_fields(const struct buffer *head, const char *name, const char **ret_value)
{
	size_t length = strlen(name);
	size_t count = 0;

	for (const char *at = (char *)head->data; (at = strchr(at, '\n'));) {
		if (strncasecmp(++at, name, length) != 0 || at[length] != ':')
			continue;
		*ret_value = at + length + strlen(": ");
		count++;
	}
	return count;
}

/* Lines end with CRLF, hold no other control character, and only the last is empty. */
static size_t check_lines(const struct buffer *head)
{
	const char *line = (char *)head->data;
	size_t count = 0;

	for (; strcmp(line, "\r\n") != 0; count++) {
		size_t size = strcspn(line, "\r\n");

		REQUIRE(size > 0 && line[size] == '\r' && line[size + 1] == '\n');
		for (size_t i = 0; i < size; i++)
			REQUIRE(((uint8_t)line[i] >= ' ' && line[i] != 0x7f) || line[i] == '\t');
		if (count > 0)
			REQUIRE(line[0] != ':' && text_after(line + strcspn(line, ": \t\r"), ": "));
		line += size + 2;
	}
	REQUIRE(line + 2 == (char *)head->data + head->size);
	return count;
}

/* Exactly a method, a path and a version, and then the one host that was checked. */
static void check_request_head(const struct buffer *head, const struct host *host)
{
	const char *target = strchr((char *)head->data, ' ') + 1;
	const char *version = target + strcspn(target, " \t\r");
	const char *value = "";

	require_canonical(host);
	REQUIRE(target[0] == '/' || text_after(target, "* "));
	REQUIRE(text_after(version, " HTTP/1.1\r\n") || text_after(version, " HTTP/1.0\r\n"));
	REQUIRE(count_fields(head, "Host", &value) == 1);
	REQUIRE(text_after(value, host->name) && strcspn(value, ":\r") == strlen(host->name));
	REQUIRE(count_fields(head, "Proxy-Authorization", &value) == 0);
}

static void read_chunks(struct passage *passage)
{
	char *at = (char *)passage->body.data;
	const char *end = at + passage->body.size;

	while (at < end && at[0] != '0') {
		REQUIRE(strspn(at, "0123456789abcdef") == strcspn(at, "\r"));
		size_t size = strtoul(at, &at, 16);

		REQUIRE(size > 0 && size + 4 <= (size_t)(end - at));
		REQUIRE(text_after(at, "\r\n") && text_after(at + 2 + size, "\r\n"));
		REQUIRE(buffer_append(&passage->content, at + 2, size) == 0);
		at += size + 4;
	}

	/* A body that was cut short or refused must not look whole. */
	if (passage->part == MESSAGE_COMPLETE)
		REQUIRE(text_after(at, LAST_CHUNK) == end);
	else
		REQUIRE(at == end);
}

/* The receiver finds the end of the message just where the proxy did. */
static void check_framing(struct passage *passage, const struct message *message)
{
	const char *length = NULL;
	const char *coding = NULL;
	unsigned int status = message->parser.status_code;
	bool complete = passage->part == MESSAGE_COMPLETE;
	size_t size = passage->body.size;

	REQUIRE(count_fields(&passage->head, "Content-Length", &length) +
			count_fields(&passage->head, "Transfer-Encoding", &coding) <=
		1);
	REQUIRE(!coding || text_after(coding, "chunked\r\n"));
	REQUIRE(!length || strspn(length, "0123456789") == strcspn(length, "\r"));

	bool bodiless = message->kind == MESSAGE_REQUEST
				? !length && !coding
				: message->kind == MESSAGE_RESPONSE_TO_HEAD || status < 200 ||
					  status == 204 || status == 304;
	if (bodiless) {
		REQUIRE(complete && size == 0);
	} else if (coding) {
		read_chunks(passage);
	} else {
		unsigned long long declared = length ? strtoull(length, NULL, 10) : SIZE_MAX;

		REQUIRE(complete ? size == declared : size < declared);
		REQUIRE(buffer_append(&passage->content, passage->body.data, size) == 0);
	}
}

static void write_head(struct message *message, struct buffer *out)
{
	enum message_sequel sequel = SEQUEL_KEEP_ALIVE;

	if (message->kind == MESSAGE_REQUEST) {
		sequel = message_asks_upgrade(message) ? SEQUEL_UPGRADE : SEQUEL_CLOSE;
		if (!message->host.name[0])
			message->host = (struct host){ "dialled.test" };
	}
	REQUIRE(message_write_head(message, sequel, out) == 0 && buffer_terminate(out) == 0);
	if (message->kind == MESSAGE_REQUEST)
		check_request_head(out, &message->host);
}

static int advance(struct message *message, struct scrub *scrub, struct buffer *in,
		   struct passage *passage)
{
	if (message->part == MESSAGE_IN_HEAD) {
		int r = message_read_head(message, in);
		REQUIRE(r != 0 || in->size < MESSAGE_HEAD_MAX);
		if (r <= 0)
			return r;
		REQUIRE(!scrub || message_scrub(message, scrub) == 0);
		write_head(message, &passage->head);
	}

	int r = message_copy_body(message, in, &passage->body);

	/* The proxy would call again at once, and spin. */
	REQUIRE(r < 0 || message->part == MESSAGE_COMPLETE || in->size == 0);
	return r;
}

static bool holds_secret(const struct buffer *text)
{
	return text->size > 0 && memmem(text->data, text->size, SECRET, strlen(SECRET));
}

/* Passes on the first message of the input. */
static struct passage pass(struct route route, struct pieces pieces)
{
	AUTO_BUFFER struct buffer in = { 0 };
	struct passage passage = { 0 };
	struct scrub scrub = { 0 };
	struct message message;

	REQUIRE(!route.scrubbed || scrub_add(&scrub, SECRET, strlen(SECRET)) == 0);
	message_init(&message, route.kind);
	while (!passage.refused && message.part != MESSAGE_COMPLETE && pieces_next(&pieces, &in))
		passage.refused =
			advance(&message, route.scrubbed ? &scrub : NULL, &in, &passage) < 0;
	REQUIRE(passage.refused == (message.problem != NULL));

	if (passage.head.size > 0) {
		passage.part = message.part;
		REQUIRE(buffer_terminate(&passage.body) == 0);
		check_framing(&passage, &message);
	}
	if (passage.part == MESSAGE_COMPLETE)
		passage.left = in.size + pieces.size;
	if (route.scrubbed)
		REQUIRE(!holds_secret(&passage.head) && !holds_secret(&passage.content));
	message_finish(&message);
	scrub_finish(&scrub);
	return passage;
}

static void require_same_message(const struct passage *a, const struct passage *b)
{
	REQUIRE(a->part == b->part);
	REQUIRE(fuzz_equal(&a->head, &b->head));
	REQUIRE(fuzz_equal(&a->content, &b->content));
}

static void check_reads(struct route route, struct pieces pieces, const struct passage *whole)
{
	AUTO_PASSAGE struct passage cut = pass(route, pieces);

	REQUIRE(cut.refused == whole->refused && cut.left == whole->left);
	require_same_message(&cut, whole);
}

/* A second proxy would find this one message in the output, and change nothing. */
static void check_output(struct route route, const struct passage *first)
{
	AUTO_BUFFER struct buffer output = { 0 };

	/* The fields that we add can take a head past the limits for reading one. */
	if (check_lines(&first->head) > MESSAGE_FIELDS_MAX || first->head.size > MESSAGE_HEAD_MAX)
		return;
	REQUIRE(buffer_append(&output, first->head.data, first->head.size) == 0);
	REQUIRE(buffer_append(&output, first->body.data, first->body.size) == 0);

	/* A second scrubber would hold back more of a body that is unfinished. */
	route.scrubbed = false;
	AUTO_PASSAGE struct passage second = pass(route, pieces_whole(output.data, output.size));
	REQUIRE(!second.refused && second.left == 0);
	require_same_message(&second, first);
}

static void check_stream(struct route route, const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < MESSAGES_MAX && size > 0; i++) {
		AUTO_PASSAGE struct passage whole = pass(route, pieces_whole(data, size));

		check_reads(route, pieces_finest(data, size), &whole);
		check_reads(route, pieces_uneven(data, size), &whole);
		if (whole.head.size > 0)
			check_output(route, &whole);
		data += size - whole.left;
		size = whole.left;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct route routes[] = {
		{ MESSAGE_REQUEST, false },
		{ MESSAGE_RESPONSE, false },
		{ MESSAGE_RESPONSE, true },
		{ MESSAGE_RESPONSE_TO_HEAD, true },
	};
	AUTO_BUFFER struct buffer input = { 0 };

	fuzz_expand(data, size, &input);
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
		check_stream(routes[i], input.data, input.size);
	return 0;
}
