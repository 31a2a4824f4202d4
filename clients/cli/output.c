#include "clients/cli/output.h"

#include <assert.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "common/file.h"
#include "common/frame.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"

#define TABLE_COLUMNS_MAX 16
#define TABLE_GAP 2

int output_bytes(int fd, const struct buffer *bytes, struct fault *fault)
{
	int r = file_write_all(fd, bytes->data, bytes->size);

	/* libwebsockets has this process ignore the signal that `deskbox ls | head` relies on. */
	if (r == -EPIPE) {
		signal(SIGPIPE, SIG_DFL);
		raise(SIGPIPE);
	}
	return r < 0 ? fault_errno(fault, r, "Cannot write the output") : 0;
}

int output_line(const char *text, struct fault *fault)
{
	AUTO_BUFFER struct buffer line = { 0 };

	if (text_append_escaped(&line, text, strlen(text)) < 0 ||
	    buffer_append_text(&line, "\n") < 0)
		return fault_errno(fault, -ENOMEM, "Cannot write the output");
	return output_bytes(STDOUT_FILENO, &line, fault);
}

int output_json(const json_t *json, struct fault *fault)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (output_format_json(&text, json) < 0)
		return fault_errno(fault, -ENOMEM, "Cannot write the output");
	return output_bytes(STDOUT_FILENO, &text, fault);
}

int output_json_line(const json_t *json, struct fault *fault)
{
	/* In ASCII, so that nothing in it can act on a terminal. */
	AUTO_FREE char *text = json_dumps(json, JSON_ENSURE_ASCII | frame_json_precision(json));
	AUTO_BUFFER struct buffer line = { 0 };

	if (!text || buffer_printf(&line, "%s\n", text) < 0)
		return fault_errno(fault, -ENOMEM, "Cannot write the output");
	return output_bytes(STDOUT_FILENO, &line, fault);
}

/* jansson gives whole characters, and has escaped those below U+0020 that are in strings. */
static int on_json_text(const char *text, size_t size, void *out)
{
	size_t copied = 0;

	for (size_t at = 0, length; at < size; at += length) {
		uint32_t character;

		length = text_decode((const uint8_t *)text + at, size - at, &character);
		if (character == '\n' || text_is_inert(character))
			continue;
		if (buffer_append(out, text + copied, at - copied) < 0 ||
		    buffer_printf(out, "\\u%04x", character) < 0)
			return -ENOMEM;
		copied = at + length;
	}
	return buffer_append(out, text + copied, size - copied);
}

int output_format_json(struct buffer *out, const json_t *json)
{
	size_t flags = JSON_INDENT(2) | JSON_ENCODE_ANY | frame_json_precision(json);

	if (json_dump_callback(json, on_json_text, out, flags) < 0)
		return -ENOMEM;
	return buffer_append_text(out, "\n");
}

/* Returns how many characters the cell took. */
static int append_cell(struct buffer *out, const json_t *cell)
{
	size_t start = out->size;
	int width = 0;

	if (text_append_escaped(out, json_string_value(cell), json_string_length(cell)) < 0)
		return -ENOMEM;
	for (size_t i = start; i < out->size; i++)
		width += (out->data[i] & 0xc0) != 0x80;
	return width;
}

static int widen_columns(int *widths, const json_t *row)
{
	AUTO_BUFFER struct buffer scratch = { 0 };

	assert(json_array_size(row) <= TABLE_COLUMNS_MAX);
	for (size_t i = 0; i < json_array_size(row); i++) {
		int width = append_cell(&scratch, json_array_get(row, i));
		if (width < 0)
			return width;
		if (width > widths[i])
			widths[i] = width;
	}
	return 0;
}

/* Padding is held back until something follows it, so that no line ends in spaces. */
static int append_row(struct buffer *out, const int *widths, const json_t *row)
{
	int padding = 0;

	for (size_t i = 0; i < json_array_size(row); i++) {
		const json_t *cell = json_array_get(row, i);

		if (json_string_length(cell) > 0) {
			if (buffer_printf(out, "%*s", padding, "") < 0)
				return -ENOMEM;
			padding = 0;
		}

		int width = append_cell(out, cell);
		if (width < 0)
			return width;
		padding += widths[i] - width + TABLE_GAP;
	}
	return buffer_append_text(out, "\n");
}

int output_format_table(struct buffer *out, const json_t *rows)
{
	int widths[TABLE_COLUMNS_MAX] = { 0 };
	int r = 0;

	for (size_t i = 0; i < json_array_size(rows) && r == 0; i++)
		r = widen_columns(widths, json_array_get(rows, i));
	for (size_t i = 0; i < json_array_size(rows) && r == 0; i++)
		r = append_row(out, widths, json_array_get(rows, i));
	return r;
}

int output_rows(const json_t *rows, struct fault *fault)
{
	AUTO_BUFFER struct buffer table = { 0 };

	if (output_format_table(&table, rows) < 0)
		return fault_errno(fault, -ENOMEM, "Cannot lay out the table");
	return output_bytes(STDOUT_FILENO, &table, fault);
}

int output_table(json_t *heading, const json_t *items, json_t *(*make_row)(const json_t *item),
		 struct fault *fault)
{
	AUTO_JSON json_t *rows = json_pack("[o]", heading);

	for (size_t i = 0; i < json_array_size(items); i++)
		if (json_array_append_new(rows, make_row(json_array_get(items, i))) < 0)
			return fault_set(fault, FAULT_INTERNAL, "The list has a malformed entry.");
	return output_rows(rows, fault);
}

json_t *output_format_labels(json_t *labels)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *name;
	json_t *value;

	json_object_foreach(labels, name, value)
		if (buffer_printf(&text, "%s%s=", text.size > 0 ? " " : "", name) < 0 ||
		    buffer_append(&text, json_string_value(value), json_string_length(value)) < 0)
			return NULL;
	return text_to_json(text.data, text.size);
}

json_t *output_format_size(double size)
{
	if (size >= KIB * MIB)
		return json_sprintf("%.1f GiB", size / (KIB * MIB));
	return size < MIB ? json_sprintf("%.1f KiB", size / KIB)
			  : json_sprintf("%.1f MiB", size / MIB);
}

json_t *output_format_time(double time)
{
	time_t seconds = time > 0 && time < UINT32_MAX ? (time_t)time : 0;
	struct tm local;
	char text[32];

	if (!localtime_r(&seconds, &local) || !strftime(text, sizeof(text), "%F %R", &local))
		return json_string("-");
	return json_string(text);
}
