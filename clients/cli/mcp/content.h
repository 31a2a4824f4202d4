/* What a tool says to the model: text within a limit, and a picture. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/buffer.h"
#include "common/limits.h"

/* About how much of a page, a file, a list or a command's output one answer holds. */
#define MCP_EXCERPT_SIZE 30000

/* The text of an answer is cut here, whatever a session sends. */
#define MCP_TEXT_MAX (128 * KIB)

/* As base64, and with the text, it stays under the 1 MB that some clients take. */
#define MCP_IMAGE_MAX (700 * KIB)

/* All zeroes is empty. */
struct mcp_content {
	struct buffer text; /* Any bytes. */
	json_t *image;
	bool is_error;
};

void mcp_content_finish(struct mcp_content *content);

/* Appends a line. */
void mcp_content_say(struct mcp_content *content, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Appends bytes as they are, and ends the line. */
void mcp_content_quote(struct mcp_content *content, const void *data, size_t size);

/* Appends the members of an API result, one a line, and likewise the entries of its arrays. */
void mcp_content_show(struct mcp_content *content, json_t *result);

/* Names the hosts of a `blocked` array, if it has any. */
void mcp_content_blocked(struct mcp_content *content, const json_t *hosts);

/* format is "png" or "jpeg". */
void mcp_content_set_image(struct mcp_content *content, const char *format,
			   const struct buffer *image);

/* Makes a result for tools/call, which the caller owns, and leaves content empty. */
json_t *mcp_content_take(struct mcp_content *content);
