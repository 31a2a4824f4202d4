#include "session/guest/shell.h"

#include <string.h>
#include <sys/mman.h>

#include "common/embed.h"
#include "common/field.h"
#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"

/* Past this, the shell that has gone unused for longest is forgotten. */
#define SHELLS_MAX 128
#define STATE_MAX (2 * MIB)

EMBED(shell_prelude, "session/guest/shell.bash");
EMBED(shell_prelude_posix, "session/guest/shell.sh");

/* From "USER NAME" to a state, which need not be UTF-8. The latest to be used is the last. */
static json_t *states;

/* Takes state. */
static void store(const char *key, json_t *state)
{
	if (!states)
		states = json_object();
	json_object_del(states, key);
	if (json_object_size(states) == SHELLS_MAX)
		json_object_del(states, json_object_iter_key(json_object_iter(states)));
	json_object_set_new(states, key, state);
}

static int append_quoted(struct buffer *out, const char *before, const char *text)
{
	int r = buffer_printf(out, "%s'", before);

	for (const char *quote; r == 0 && (quote = strchr(text, '\'')); text = quote + 1)
		r = buffer_printf(out, "%.*s'\\''", (int)(quote - text), text);
	return r ?: buffer_printf(out, "%s'", text);
}

static int append_command(struct buffer *out, const json_t *params)
{
	AUTO_BUFFER struct buffer line = { 0 };
	const json_t *argv = json_object_get(params, "argv");

	int r = buffer_append_text(&line, field_text(params, "command") ?: "");
	for (size_t i = 0; r == 0 && i < json_array_size(argv); i++)
		r = append_quoted(&line, " ", json_string_value(json_array_get(argv, i)));
	if (r < 0 || buffer_terminate(&line) < 0)
		return -ENOMEM;
	return append_quoted(out, "\n__deskbox_command=", (const char *)line.data);
}

/* The call's `env` and `cwd` act as `export` and `cd` would. bash starts in that directory. */
static int append_settings(struct buffer *out, const json_t *params)
{
	const char *name;
	json_t *value;

	json_object_foreach(json_object_get(params, "env"), name, value)
		if (append_quoted(out, "\n2>/dev/null builtin export -- ", name) < 0 ||
		    append_quoted(out, "=", json_string_value(value)) < 0)
			return -ENOMEM;
	return field_exists(params, "cwd") ? buffer_append_text(out, "\n__deskbox_directory=") : 0;
}

const char *shell_program(void)
{
	static const char *const places[] = { "/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (access(places[i], X_OK) == 0)
			return places[i];
	return SHELL_POSIX;
}

int shell_begin(const json_t *params, bool is_bash, const struct user *user,
		struct shell_turn **ret)
{
	AUTO_FREE char *key = must_format("%s %s", user->name, field_text(params, "shell"));
	AUTO_BUFFER struct buffer script = { 0 };
	json_t *state = json_object_get(states, key);

	/* Through eval, so that a state that does not parse cannot take the command with it. */
	if (buffer_append_text(&script, is_bash ? shell_prelude : shell_prelude_posix) < 0 ||
	    append_quoted(&script, "builtin eval -- ", json_string_value(state) ?: "") < 0 ||
	    append_settings(&script, params) < 0 || append_command(&script, params) < 0)
		return -ENOMEM;

	AUTO_CLOSE int fd = memfd_create("shell", MFD_CLOEXEC);
	int r = fd < 0 ? -errno : file_write_all(fd, script.data, script.size);
	if (r < 0)
		return r;
	if (state)
		store(key, json_incref(state));

	*ret = must_alloc(sizeof(**ret));
	**ret = (struct shell_turn){ take_fd(&fd), take_ptr(&key), json_incref(state),
				     script.size };
	return 0;
}

/* NULL if bash was killed or replaced before it had printed all of it. */
static json_t *read_state(const struct shell_turn *turn)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (lseek(turn->fd, (off_t)turn->script_size, SEEK_SET) < 0 ||
	    file_read_all(turn->fd, STATE_MAX, &text) < 0)
		return NULL;

	size_t size = strlen((const char *)text.data);
	return size < text.size ? json_stringn_nocheck((const char *)text.data, size) : NULL;
}

void shell_end(struct shell_turn *turn, bool may_overwrite)
{
	if (!turn)
		return;

	AUTO_JSON json_t *state = read_state(turn);
	if (state && !json_equal(state, turn->loaded) &&
	    (may_overwrite || json_object_get(states, turn->key) == turn->loaded))
		store(turn->key, take_ptr(&state));

	close_fd(&turn->fd);
	json_decref(turn->loaded);
	free(turn->key);
	free(turn);
}
