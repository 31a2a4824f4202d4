#include "session/guest/accounts.h"

#include <string.h>

#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/settings.h"
#include "session/guest/shell.h"

#define LIST_SIZE_MAX (16 * MIB)
#define AGENT_ID "1000:"

_Static_assert(AGENT_UID == 1000, "the lines below name it");

struct list {
	const char *path;
	mode_t mode; /* If it has to be made. */
	bool has_ids;
	const char *root, *agent;
};

/* Whether its third field is agent's id. */
static bool has_agents_id(const char *line)
{
	for (int i = 0; i < 2 && line; i++) {
		line += strcspn(line, ":\n");
		line = *line == ':' ? line + 1 : NULL;
	}
	return line && text_after(line, AGENT_ID);
}

static const char *next_line(const char *line)
{
	const char *end = strchrnul(line, '\n');

	return *end ? end + 1 : end;
}

static bool has_root(const char *text)
{
	return text_after(text, "root:") || strstr(text, "\nroot:");
}

/* The first line with an id gives it its name, so agent goes before any other that has it. */
static int merge(const struct list *list, const char *text, struct buffer *out)
{
	bool has_agent = false;

	int r = has_root(text) ? 0 : buffer_printf(out, "%s\n", list->root);
	for (const char *line = text; *line && r == 0; line = next_line(line)) {
		bool is_agent = text_after(line, "agent:");
		bool is_place = !has_agent && (list->has_ids ? has_agents_id(line) : is_agent);

		if (is_place && !is_agent)
			r = buffer_printf(out, "%s\n", list->agent);
		if (r == 0 && (is_place || !is_agent))
			r = buffer_printf(out, "%.*s\n", (int)strcspn(line, "\n"), line);
		has_agent |= is_place;
	}
	return r < 0 || has_agent ? r : buffer_printf(out, "%s\n", list->agent);
}

static int install(const struct list *list, struct fault *fault)
{
	AUTO_BUFFER struct buffer before = { 0 };
	AUTO_BUFFER struct buffer after = { 0 };
	struct stat status = { .st_mode = list->mode, .st_gid = getgid() };

	int r = settings_read(list->path, LIST_SIZE_MAX, &before, &status, fault);
	if (r < 0)
		return r;
	if (merge(list, (const char *)before.data ?: "", &after) < 0)
		return fault_errno(fault, -ENOMEM, "Cannot add agent to %s", list->path);
	if (before.data && before.size == after.size &&
	    memcmp(before.data, after.data, after.size) == 0)
		return 0;
	return settings_put_like(list->path, &after, &status, fault);
}

int accounts_install(struct fault *fault)
{
	const char *shell = shell_program();
	AUTO_FREE char *root = must_format("root:x:0:0:root:/root:%s", shell);
	AUTO_FREE char *agent = must_format("agent:x:1000:1000:agent:" AGENT_HOME ":%s", shell);
	const struct list passwd = { "/etc/passwd", 0644, true, root, agent };
	const struct list group = { "/etc/group", 0644, true, "root:x:0:", "agent:x:1000:" };
	const struct list shadow = { "/etc/shadow", 0600, false,
				     "root:*:::::::", "agent:*:::::::" };

	int r = install(&passwd, fault) ?: install(&group, fault);

	/* It is for sudo, and without a root it may not even be readable. */
	return r == 0 && user_exists(&user_root) ? install(&shadow, fault) : r;
}
