#include "session/page/console.h"

#include <sys/param.h>

#include "common/buffer.h"
#include "common/field.h"
#include "common/text.h"
#include "session/page/excerpt.h"

#define TEXT_MAX 4096
#define SOURCE_MAX 1024

/* It keeps a little more than fits, so that the excerpt shows the cut. */
static void append_member(struct buffer *out, const json_t *object, const char *name)
{
	const json_t *text = json_object_get(object, name);

	if (out->size <= TEXT_MAX)
		buffer_append(out, json_string_value(text) ?: "",
			      MIN(json_string_length(text), TEXT_MAX + 1));
}

/* Chromium sends an object's first few properties along, one level deep. */
static void append_preview(struct buffer *out, const json_t *preview, bool is_array)
{
	const json_t *property;
	size_t i;

	buffer_append_text(out, is_array ? "[" : "{");
	json_array_foreach(json_object_get(preview, "properties"), i, property) {
		const char *quote = text_equal(field_text(property, "type"), "string") ? "\"" : "";

		buffer_append_text(out, i > 0 ? ", " : "");
		if (!is_array) {
			append_member(out, property, "name");
			buffer_append_text(out, ": ");
		}
		buffer_append_text(out, quote);
		append_member(out, property, "value");
		buffer_append_text(out, quote);
	}
	buffer_printf(out, "%s%s", field_is_true(preview, "overflow") ? ", \u2026" : "",
		      is_array ? "]" : "}");
}

static void append_value(struct buffer *out, const json_t *remote)
{
	const json_t *preview = json_object_get(remote, "preview");
	const json_t *value = json_object_get(remote, "value");
	const char *subtype = field_text(remote, "subtype");

	if (preview && (!subtype || text_equal(subtype, "array")))
		append_preview(out, preview, subtype != NULL);
	else if (field_exists(remote, "description"))
		append_member(out, remote, "description");
	else if (json_is_boolean(value))
		buffer_append_text(out, json_is_true(value) ? "true" : "false");
	else if (json_is_string(value))
		append_member(out, remote, "value");
	else
		append_member(out, remote, subtype ? "subtype" : "type");
}

static const char *level_of(const char *type)
{
	if (text_equal(type, "error") || text_equal(type, "assert"))
		return "error";
	if (text_equal(type, "debug") || text_equal(type, "verbose"))
		return "debug";
	return text_equal(type, "warning") || text_equal(type, "info") ? type : "log";
}

/* place has a `url` and a `lineNumber` from 0, if it is known. */
static json_t *entry_new(const char *level, const struct buffer *text, const json_t *place)
{
	json_t *entry = json_pack("{ss so}", "level", level, "text",
				  excerpt_new((const char *)text->data, text->size, TEXT_MAX));

	if (json_string_length(json_object_get(place, "url")) == 0)
		return entry;
	json_object_set_new(entry, "url", excerpt_of(place, "url", SOURCE_MAX));
	if (field_exists(place, "lineNumber"))
		json_object_set_new(entry, "line",
				    json_integer(field_integer(place, "lineNumber") + 1));
	return entry;
}

static json_t *digest_call(const json_t *params)
{
	const json_t *frames = json_object_get(json_object_get(params, "stackTrace"), "callFrames");
	AUTO_BUFFER struct buffer text = { 0 };
	const json_t *argument;
	size_t i;

	json_array_foreach(json_object_get(params, "args"), i, argument) {
		buffer_append_text(&text, i > 0 ? " " : "");
		append_value(&text, argument);
	}
	return entry_new(level_of(field_text(params, "type")), &text, json_array_get(frames, 0));
}

static json_t *digest_exception(const json_t *details)
{
	AUTO_BUFFER struct buffer text = { 0 };

	append_member(&text, details, "text");
	if (field_exists(details, "exception")) {
		buffer_append_text(&text, " ");
		append_value(&text, json_object_get(details, "exception"));
	}
	return entry_new("error", &text, details);
}

/* The browser's own remarks, as about a resource that failed to load. */
static json_t *digest_remark(const json_t *remark)
{
	AUTO_BUFFER struct buffer text = { 0 };

	append_member(&text, remark, "text");
	return entry_new(level_of(field_text(remark, "level")), &text, remark);
}

json_t *console_digest(const char *method, const json_t *params)
{
	if (text_equal(method, "Runtime.consoleAPICalled"))
		return digest_call(params);
	if (text_equal(method, "Runtime.exceptionThrown"))
		return digest_exception(json_object_get(params, "exceptionDetails"));
	if (text_equal(method, "Log.entryAdded"))
		return digest_remark(json_object_get(params, "entry"));
	return NULL;
}
