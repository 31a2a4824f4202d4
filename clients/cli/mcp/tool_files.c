/* The MCP tool `files`. */
#include <string.h>
#include <sys/param.h>

#include "clients/cli/mcp/job.h"
#include "common/field.h"
#include "common/frame.h"
#include "common/own.h"
#include "common/text.h"

#define PNG_START "\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
#define PNG_START_SIZE (sizeof(PNG_START) - 1)
#define PNG_END "IEND\xae\x42\x60\x82"
#define PNG_END_SIZE (sizeof(PNG_END) - 1)
#define UTF8_TRAIL_MAX 3

/* A model's API may refuse a conversation that has a larger picture in it, for good. */
#define PNG_SIDE_MAX 2000

static bool is_showable_png(const struct buffer *file)
{
	if (file->size < PNG_START_SIZE + 2 * sizeof(uint32_t) + PNG_END_SIZE ||
	    memcmp(file->data, PNG_START, PNG_START_SIZE) != 0 ||
	    memcmp(file->data + file->size - PNG_END_SIZE, PNG_END, PNG_END_SIZE) != 0)
		return false;

	const uint8_t *sides = file->data + PNG_START_SIZE;
	return MAX(frame_get_length(sides), frame_get_length(sides + sizeof(uint32_t))) <=
	       PNG_SIDE_MAX;
}

/* Ends between two characters. */
static size_t excerpt_size(const struct buffer *text)
{
	size_t size = MIN(text->size, MCP_EXCERPT_SIZE);

	for (int i = 0;
	     i < UTF8_TRAIL_MAX && size < text->size && (text->data[size] & 0xc0) == 0x80; i++)
		size--;
	return size;
}

static void on_read(struct mcp_job *job, struct client_answer *answer)
{
	json_int_t file_size = field_integer(answer->result, "size");
	struct mcp_content *content = &job->content;
	const struct buffer *data = &answer->data;
	size_t size = excerpt_size(data);

	if (size == 0) {
		mcp_content_say(content, "[Nothing to read: the file has %lld bytes.]", file_size);
	} else if (is_showable_png(data)) {
		mcp_content_say(content, "[A PNG of %lld bytes.]", file_size);
		mcp_content_set_image(content, "png", data);
	} else if (memchr(data->data, '\0', size)) {
		mcp_content_say(
			content,
			"[The file has %lld bytes, and is neither text nor a PNG of up to "
			"%zu KiB and %d pixels a side. Use the shell, or open it in the browser.]",
			file_size, MCP_IMAGE_MAX / KIB, PNG_SIDE_MAX);
	} else {
		mcp_content_quote(content, data->data, size);
		if (size < data->size)
			mcp_content_say(
				content, "[The file has %lld bytes. Go on with offset %lld.]",
				file_size, field_integer(job->params, "offset") + (json_int_t)size);
	}
	mcp_job_end(job);
}

static void read_file(struct mcp_job *job)
{
	json_object_set_new(job->params, "length", json_integer(MCP_IMAGE_MAX));
	mcp_job_call(job, job->action->method, json_incref(job->params), on_read);
}

static void on_written(struct mcp_job *job, struct client_answer *answer)
{
	mcp_content_say(&job->content, "Wrote %lld bytes.", field_integer(answer->result, "size"));
	mcp_job_end(job);
}

static void write_file(struct mcp_job *job)
{
	const json_t *content = json_object_get(job->params, "content");
	const struct client_request request = {
		.method = job->action->method,
		.params = json_pack("{sO}", "path", json_object_get(job->params, "path")),
		.data = json_string_value(content),
		.size = json_string_length(content),
	};

	mcp_job_send(job, &request, on_written);
}

/* clang-format off */
static const struct mcp_param params[] = {
	{ "path", MCP_TEXT, "An absolute path. For glob and grep, where to search: default /home/agent.", NULL },
	{ "offset", MCP_INTEGER, "The byte at which to start.", NULL },
	{ "content", MCP_TEXT, "The whole new text of the file.", NULL },
	{ "old", MCP_TEXT, "The exact text to replace. It has to occur just once, unless `all` is true.", NULL },
	{ "new", MCP_TEXT, "What takes its place.", NULL },
	{ "all", MCP_BOOLEAN, "Replace every occurrence.", NULL },
	{ "recursive", MCP_BOOLEAN, "Also all that is below the directory.", NULL },
	{ "after", MCP_TEXT, "The last name of a list that was cut, to get the next part.", NULL },
	{ "pattern", MCP_TEXT, "For glob, such as src/**/*.py. For grep, a Perl-compatible regular expression.", NULL },
	{ "glob", MCP_TEXT, "Search only the files that match, such as *.py.", NULL },
	{ "ignore_case", MCP_BOOLEAN, "Upper and lower case are the same.", NULL },
	{ 0 },
};

static const struct mcp_action actions[] = {
	{ "read", "path", "offset", "Read a text file, or look at a PNG.", read_file, "file.read" },
	{ "write", "path content", "", "Create or replace a file, and its parents.", write_file, "file.write" },
	{ "edit", "path old new", "all", "Replace text in a file.", mcp_job_pass, "file.edit" },
	{ "list", "path", "recursive after", "List a directory.", mcp_job_pass, "file.list" },
	{ "glob", "pattern", "path", "Find files by name.", mcp_job_pass, "file.glob" },
	{ "grep", "pattern", "path glob ignore_case", "Find lines in files.", mcp_job_pass, "file.grep" },
	{ 0 },
};
/* clang-format on */

const struct mcp_tool mcp_tool_files = {
	.name = "files",
	.help = "Read, write and search the sandbox's files, as the user `agent`, whose home is "
		"/home/agent. The person's own files are not there.",
	.params = params,
	.actions = actions,
};
