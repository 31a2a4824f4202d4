#include "clients/cli/rulefile.h"

#include <fcntl.h>
#include <iconv.h>
#include <string.h>

#include "common/file.h"
#include "common/own.h"
#include "common/text.h"

#define FILE_MAX (16 * MIB)

/* NULL for UTF-8. With no byte order mark, the zeroes in the first ASCII character tell. */
static const char *detect_encoding(const uint8_t *data, size_t size)
{
	if (size >= 4 && !data[2] && !data[3])
		return "UTF-32LE";
	if (size >= 4 && !data[0] && !data[1])
		return "UTF-32BE";
	if (size >= 2 && (!data[1] || (data[0] == 0xff && data[1] == 0xfe)))
		return "UTF-16LE";
	if (size >= 2 && (!data[0] || (data[0] == 0xfe && data[1] == 0xff)))
		return "UTF-16BE";
	return NULL;
}

static int decode(const void *data, size_t size, struct buffer *out)
{
	const char *encoding = detect_encoding(data, size);

	if (!encoding)
		return buffer_append(out, data, size);
	if (buffer_reserve(out, 2 * size) < 0)
		return -ENOMEM;

	iconv_t converter = iconv_open("UTF-8", encoding);
	if ((intptr_t)converter == -1)
		return -errno;

	char *from = (char *)data;
	char *to = (char *)out->data;
	size_t room = buffer_room(out);
	int r = iconv(converter, &from, &size, &to, &room) == (size_t)-1 ? -EILSEQ : 0;
	iconv_close(converter);
	out->size = (size_t)(to - (char *)out->data);
	return r;
}

/* A comment may be in any encoding, since it is cut off before anything is checked. */
static int add_line(const char *place, const char *line, size_t size, json_t *rules, json_t *places,
		    struct fault *fault)
{
	const char *comment = memchr(line, '#', size);

	size = text_trim(&line, comment ? (size_t)(comment - line) : size);
	if (size == 0)
		return 0;
	if (size > RULE_QUOTED_MAX)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "%s is too long for a rule: write one host on each line.", place);
	if (json_array_append_new(rules, json_stringn(line, size)) < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "%s is not UTF-8: save the file in that encoding.", place);
	if (!json_object_getn(places, line, size))
		json_object_setn_new(places, line, size, text_to_json(place, strlen(place)));
	return 0;
}

int rulefile_parse(const char *name, const void *data, size_t size, json_t *rules, json_t *places,
		   struct fault *fault)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (decode(data, size, &text) < 0 || buffer_terminate(&text) < 0 ||
	    memchr(text.data, '\0', text.size))
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"%s is not plain text: save it as UTF-8, with one rule on each line.",
			name);

	const char *line = (const char *)text.data;
	for (size_t number = 1; *line; number++) {
		AUTO_FREE char *place = must_format("%s, line %zu", name, number);
		size_t length = strcspn(line, "\r\n");

		int r = add_line(place, line, length, rules, places, fault);
		if (r < 0)
			return r;
		line += length;
		line += *line == '\r';
		line += *line == '\n';
	}
	return 0;
}

static int pass_file(const char *path, json_t *rules, json_t *places)
{
	AUTO_BUFFER struct buffer contents = { 0 };
	bool is_input = text_equal(path, "-");
	const char *name = is_input ? "Standard input" : path;
	struct fault fault;

	int r = is_input ? file_read_all(STDIN_FILENO, FILE_MAX, &contents)
			 : file_read(AT_FDCWD, path, FILE_MAX, &contents);
	if (r < 0)
		return invocation_refuse("Cannot read %s: %s.", path, strerror(-r));
	if (rulefile_parse(name, contents.data, contents.size, rules, places, &fault) < 0)
		return invocation_refuse("%s", fault.message);
	return 0;
}

int rulefile_pass(const struct invocation *invocation, const char *option, json_t *params,
		  const char *key, json_t *places)
{
	const json_t *paths = json_object_get(invocation->options, option);
	int status = 0;

	if (paths && !json_object_get(params, key))
		json_object_set_new(params, key, json_array());
	for (size_t i = 0; i < json_array_size(paths) && status == 0; i++)
		status = pass_file(json_string_value(json_array_get(paths, i)),
				   json_object_get(params, key), places);
	return status;
}

static bool is_about(const struct fault *fault, const char *rule)
{
	AUTO_BUFFER struct buffer start = { 0 };

	return buffer_append_text(&start, "The rule \"") == 0 &&
	       text_append_escaped(&start, rule, strlen(rule)) == 0 &&
	       buffer_append_text(&start, "\" ") == 0 && buffer_terminate(&start) == 0 &&
	       text_after(fault->message, (const char *)start.data);
}

void rulefile_locate(json_t *places, struct fault *fault)
{
	const char *rule;
	json_t *place;

	json_object_foreach(places, rule, place) {
		if (!is_about(fault, rule))
			continue;

		AUTO_FREE char *message = must_strdup(fault->message);
		fault_format(fault, fault->kind, "%s: %s", json_string_value(place), message);
		return;
	}
}
