#include "clients/cli/id.h"

#include <stdio.h>
#include <string.h>

#include "common/field.h"
#include "common/launch.h"
#include "common/node.h"
#include "common/text.h"

/* No key is named by this many hex digits, while "a", "f1" and "f12" are keys. */
#define LIKELY_HEX_DIGITS_MIN 4

static const char *hex_part(const char *id)
{
	const char *hyphen = strrchr(id, '-');

	return hyphen ? hyphen + 1 : id;
}

static bool is_hex(const char *text)
{
	return text[strspn(text, "0123456789abcdef")] == '\0';
}

static bool has_node(const char *text)
{
	return hex_part(text) > text + 1;
}

bool id_is_whole(const char *text)
{
	return id_is_likely(text) && has_node(text) && strlen(hex_part(text)) == NODE_ID_DIGITS;
}

bool id_is_likely(const char *word)
{
	return launch_id_is_valid(word) && is_hex(hex_part(word)) &&
	       (has_node(word) || strlen(hex_part(word)) >= LIKELY_HEX_DIGITS_MIN);
}

bool id_matches(const char *id, const char *prefix)
{
	return prefix[0] && (text_after(id, prefix) || text_after(hex_part(id), prefix));
}

static int explain_choice(size_t count, const char *prefix, struct fault *fault)
{
	if (count == 0 && !prefix)
		return fault_set(fault, FAULT_NOT_FOUND,
				 "There are no sessions; make one with `deskbox create`.");
	if (count == 0)
		return fault_set(fault, FAULT_NOT_FOUND,
				 "No session's id starts with \"%s\"; `deskbox ls` lists them.",
				 prefix);
	if (!prefix)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "There are %zu sessions; give the id of one, from `deskbox ls`, "
				 "or set DESKBOX_SESSION.",
				 count);
	return fault_set(fault, FAULT_INVALID_PARAMS,
			 "%zu sessions start with \"%s\"; give more of the id, from `deskbox ls`.",
			 count, prefix);
}

int id_choose(const json_t *sessions, const char *prefix, char ret[SESSION_ID_SIZE],
	      struct fault *fault)
{
	const char *chosen = NULL;
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(sessions); i++) {
		const char *id = field_text(json_array_get(sessions, i), "id");

		if (id && id_is_whole(id) && (!prefix || id_matches(id, prefix))) {
			chosen = id;
			count++;
		}
	}
	if (count != 1)
		return explain_choice(count, prefix, fault);
	snprintf(ret, SESSION_ID_SIZE, "%s", chosen);
	return 0;
}

const char *id_from_ticket(const char *token, char ret[SESSION_ID_SIZE])
{
	char id[SESSION_ID_SIZE] = "";
	size_t length = strcspn(token, ".");

	if (!token[length] || length >= sizeof(id))
		return NULL;
	memcpy(id, token, length);
	if (!id_is_whole(id))
		return NULL;
	memcpy(ret, id, sizeof(id));
	return token + length + 1;
}
