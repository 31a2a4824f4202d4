#include "session/page/envelope.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "common/own.h"
#include "common/text.h"

/* Without an exponent, no shorter number is too large for a double. */
#define NUMBER_SIZE_SAFE 300

static const struct member {
	const char *key;
	size_t offset;
} members[] = {
	{ "\"id\"", offsetof(struct envelope, id) },
	{ "\"method\"", offsetof(struct envelope, method) },
	{ "\"params\"", offsetof(struct envelope, params) },
	{ "\"result\"", offsetof(struct envelope, result) },
	{ "\"error\"", offsetof(struct envelope, error) },
	{ "\"sessionId\"", offsetof(struct envelope, session) },
};

struct scanner {
	const char *at, *end;
};

static bool take(struct scanner *s, char c)
{
	if (s->at == s->end || *s->at != c)
		return false;
	s->at++;
	return true;
}

static bool take_word(struct scanner *s, const char *word)
{
	size_t size = strlen(word);

	if ((size_t)(s->end - s->at) < size || memcmp(s->at, word, size) != 0)
		return false;
	s->at += size;
	return true;
}

static bool take_digits(struct scanner *s)
{
	const char *start = s->at;

	while (s->at < s->end && *s->at >= '0' && *s->at <= '9')
		s->at++;
	return s->at > start;
}

static void skip_spaces(struct scanner *s)
{
	while (take(s, ' ') || take(s, '\n') || take(s, '\r') || take(s, '\t'))
		continue;
}

static bool take_mark(struct scanner *s, char c)
{
	skip_spaces(s);
	return take(s, c);
}

/* After the backslash. Half a surrogate pair passes, as it does in Chromium. */
static bool take_escape(struct scanner *s)
{
	if (!take(s, 'u'))
		return s->at < s->end && *s->at && strchr("\"\\/bfnrt", *s->at++);
	for (int i = 0; i < 4; i++)
		if (s->at == s->end || !isxdigit((unsigned char)*s->at++))
			return false;
	return true;
}

static bool take_wide_character(struct scanner *s)
{
	uint32_t character;

	s->at += text_decode((const uint8_t *)s->at, (size_t)(s->end - s->at), &character);
	return character != TEXT_INVALID && character >= ' ';
}

static bool is_plain(unsigned char c)
{
	return c >= ' ' && c < 0x80 && c != '"' && c != '\\';
}

/* After the opening quote. */
static bool take_string(struct scanner *s)
{
	for (;;) {
		const char *at = s->at;

		while (at < s->end && is_plain((unsigned char)*at))
			at++;
		s->at = at;
		if (take(s, '"'))
			return true;
		if (at == s->end || !(take(s, '\\') ? take_escape(s) : take_wide_character(s)))
			return false;
	}
}

/* The text cannot end with a number, so something follows that stops strtod. */
static bool take_number(struct scanner *s)
{
	const char *start = s->at;

	take(s, '-');
	if ((!take(s, '0') && !take_digits(s)) || (take(s, '.') && !take_digits(s)))
		return false;

	bool has_exponent = take(s, 'e') || take(s, 'E');
	if (has_exponent && !take(s, '+'))
		take(s, '-');
	if ((has_exponent && !take_digits(s)) || s->at == s->end || isalnum((unsigned char)*s->at))
		return false;
	return (!has_exponent && s->at - start < NUMBER_SIZE_SAFE) || !isinf(strtod(start, NULL));
}

static void note_member(struct envelope *envelope, struct span key, struct span value)
{
	for (const struct member *m = members; m < members + ARRAY_SIZE(members); m++)
		if (span_is(key, m->key))
			memcpy((char *)envelope + m->offset, &value, sizeof(value));
}

/* NOLINTBEGIN(misc-no-recursion): ENVELOPE_DEPTH_MAX bounds it. */
static int scan_value(struct scanner *s, int depth);

/* After the opening brace. envelope is NULL below the top. */
static int scan_object(struct scanner *s, int depth, struct envelope *envelope)
{
	if (take_mark(s, '}'))
		return 0;
	do {
		skip_spaces(s);
		struct span key = { .text = s->at };
		if (!take(s, '"') || !take_string(s))
			return -EINVAL;
		key.size = (size_t)(s->at - key.text);
		if (!take_mark(s, ':'))
			return -EINVAL;

		skip_spaces(s);
		const char *value = s->at;
		int r = scan_value(s, depth + 1);
		if (r < 0)
			return r;
		if (envelope)
			note_member(envelope, key, (struct span){ value, (size_t)(s->at - value) });
	} while (take_mark(s, ','));
	return take(s, '}') ? 0 : -EINVAL;
}

static int scan_list(struct scanner *s, int depth)
{
	if (take_mark(s, ']'))
		return 0;
	do {
		int r = scan_value(s, depth + 1);
		if (r < 0)
			return r;
	} while (take_mark(s, ','));
	return take(s, ']') ? 0 : -EINVAL;
}

static int scan_value(struct scanner *s, int depth)
{
	if (depth > ENVELOPE_DEPTH_MAX)
		return -E2BIG;
	if (take_mark(s, '"'))
		return take_string(s) ? 0 : -EINVAL;
	if (take(s, '{'))
		return scan_object(s, depth, NULL);
	if (take(s, '['))
		return scan_list(s, depth);
	if (take_word(s, "true") || take_word(s, "false") || take_word(s, "null"))
		return 0;
	return take_number(s) ? 0 : -EINVAL;
}
/* NOLINTEND(misc-no-recursion) */

int envelope_scan(const char *text, size_t size, struct envelope *ret)
{
	struct scanner s = { text, text + size };

	*ret = (struct envelope){ 0 };
	int r = take_mark(&s, '{') ? scan_object(&s, 0, ret) : -EINVAL;
	if (r < 0)
		return r;
	skip_spaces(&s);
	return s.at == s.end ? 0 : -EINVAL;
}

int envelope_write(struct buffer *out, const struct envelope *envelope)
{
	const char *separator = "";

	if (buffer_append_text(out, "{") < 0)
		return -ENOMEM;
	for (const struct member *m = members; m < members + ARRAY_SIZE(members); m++) {
		struct span value;

		memcpy(&value, (const char *)envelope + m->offset, sizeof(value));
		if (!value.text)
			continue;
		if (buffer_append_text(out, separator) < 0 || buffer_append_text(out, m->key) < 0 ||
		    buffer_append_text(out, ":") < 0 ||
		    buffer_append(out, value.text, value.size) < 0)
			return -ENOMEM;
		separator = ",";
	}
	return buffer_append(out, "}", sizeof("}"));
}

struct span span_of(const char *json)
{
	return (struct span){ json, json ? strlen(json) : 0 };
}

bool span_is(struct span span, const char *json)
{
	return span.text && span.size == strlen(json) && memcmp(span.text, json, span.size) == 0;
}

bool span_to_integer(struct span span, long long *ret)
{
	char text[sizeof("-9223372036854775808")] = "";

	if (!span.text || span.size >= sizeof(text))
		return false;
	memcpy(text, span.text, span.size);
	return text_parse_integer(text, LLONG_MIN, LLONG_MAX, ret) == 0;
}
