#include "clients/cli/mcp/content.h"

#include <string.h>
#include <sys/param.h>

#include "common/base64.h"
#include "common/fault.h"
#include "common/frame.h"
#include "common/own.h"
#include "common/text.h"

void mcp_content_finish(struct mcp_content *content)
{
	buffer_finish(&content->text);
	json_decref(take_ptr(&content->image));
	content->is_error = false;
}

void mcp_content_quote(struct mcp_content *content, const void *data, size_t size)
{
	struct buffer *text = &content->text;

	if (size == 0 || text->size >= MCP_TEXT_MAX)
		return;

	size_t kept = MIN(size, MCP_TEXT_MAX - text->size);
	buffer_append(text, data, kept);
	if (kept < size)
		buffer_printf(text, "\n[%zu more bytes are left out.]\n", size - kept);
	else if (((const char *)data)[size - 1] != '\n')
		buffer_append_text(text, "\n");
}

void mcp_content_say(struct mcp_content *content, const char *format, ...)
{
	struct fault line;
	va_list arguments;

	va_start(arguments, format);
	fault_vformat(&line, FAULT_INTERNAL, format, arguments);
	va_end(arguments);
	buffer_printf(&content->text, "%s\n", line.message);
}

/* As JSON, so that a page's words cannot pass for a line of ours. */
static void show_value(struct mcp_content *content, const char *label, const json_t *value)
{
	AUTO_FREE char *json =
		json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | frame_json_precision(value));
	size_t size = json ? strlen(json) : 0;

	buffer_printf(&content->text, "%s%.*s\n", label, MCP_EXCERPT_SIZE, json ?: "");
	if (size > MCP_EXCERPT_SIZE)
		mcp_content_say(content, "[%zu more bytes are left out.]", size - MCP_EXCERPT_SIZE);
}

static void show_entries(struct mcp_content *content, const char *name, const json_t *array)
{
	size_t count = json_array_size(array);
	size_t shown = 0;

	mcp_content_say(content, "%s:%s", name, count == 0 ? " none" : "");
	for (; shown < count && content->text.size < MCP_EXCERPT_SIZE; shown++)
		show_value(content, "", json_array_get(array, shown));
	if (shown < count)
		mcp_content_say(content, "[%zu more are left out.]", count - shown);
}

void mcp_content_show(struct mcp_content *content, json_t *result)
{
	const char *name;
	const json_t *value;

	json_object_foreach(result, name, value) {
		AUTO_FREE char *label = must_format("%s: ", name);

		if (text_equal(name, "truncated") && json_is_false(value))
			continue;
		if (text_equal(name, "blocked"))
			mcp_content_blocked(content, value);
		else if (json_is_array(value) && !text_equal(name, "value"))
			show_entries(content, name, value);
		else
			show_value(content, label, value);
	}
}

void mcp_content_blocked(struct mcp_content *content, const json_t *hosts)
{
	if (json_array_size(hosts) == 0)
		return;
	show_value(content, "The network policy blocked these hosts: ", hosts);
	mcp_content_say(content, "You cannot change it. If you need one, tell the person.");
}

void mcp_content_set_image(struct mcp_content *content, const char *format,
			   const struct buffer *image)
{
	AUTO_BUFFER struct buffer coded = { 0 };

	json_decref(take_ptr(&content->image));
	if (base64_encode(&coded, image->data, image->size) == 0)
		content->image = json_pack("{ss ss% ss+}", "type", "image", "data", coded.data,
					   coded.size, "mimeType", "image/", format);
}

/* Some models' APIs refuse an empty text. */
json_t *mcp_content_take(struct mcp_content *content)
{
	const struct buffer *text = &content->text;
	size_t size = text->size - (text->size > 0 && text->data[text->size - 1] == '\n');
	json_t *blocks =
		json_pack("[{ss so}]", "type", "text", "text",
			  size > 0 ? text_to_json(text->data, size) : json_string("Done."));

	if (content->image)
		json_array_append(blocks, content->image);

	json_t *result = json_pack("{so sb}", "content", blocks, "isError", content->is_error);
	mcp_content_finish(content);
	return result;
}
