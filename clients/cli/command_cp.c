#include <string.h>

#include "clients/cli/copy.h"
#include "common/filename.h"
#include "common/own.h"
#include "common/text.h"

/* As for scp, a colon after a slash is part of a local name. Returns NULL for a local path. */
static const char *find_colon(const char *word)
{
	const char *first = strpbrk(word, ":/");

	return first && *first == ':' ? first : NULL;
}

static int cp_run(struct invocation *invocation)
{
	AUTO_FREE char *source = filename_unescape(invocation_word(invocation, 0));
	AUTO_FREE char *destination = filename_unescape(invocation_word(invocation, 1));
	bool is_inward = find_colon(destination);
	const char *local = is_inward ? source : destination;
	const char *word = is_inward ? destination : source;
	const char *colon = find_colon(word);
	struct copy copy = { .invocation = invocation };

	if (!colon || find_colon(local) || !local[0])
		return invocation_refuse(
			"One path must be in a session, as ID:PATH or :PATH, and the "
			"other here; write ./a:b for a local name with a colon.");
	if (colon > word)
		json_object_set_new(invocation->options, "session",
				    text_to_json(word, (size_t)(colon - word)));

	int r = invocation_find_session(invocation);
	if (r < 0)
		return r;

	AUTO_FREE char *remote = copy_join(colon[1] == '/' ? "" : AGENT_HOME, colon + 1);
	progress_init(&copy.progress);
	if (is_inward)
		copy_in(&copy, local, remote);
	else
		copy_out(&copy, remote, local);
	progress_finish(&copy.progress);
	return copy.has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command command_cp = {
	.name = "cp",
	.summary = "Copy a file or a directory into a session, or out of one.",
	.usage = "SOURCE DESTINATION",
	.details = "One of the two is [ID]:PATH, where a relative PATH starts at " AGENT_HOME ".\n"
		   "If DESTINATION is a directory the copy goes inside it; DIR/. copies only\n"
		   "what DIR holds. Modes and symbolic links are kept.\n",
	.example = "deskbox cp ./project :\n"
		   "deskbox cp 3f9a:project/report.pdf .\n",
	.words_min = 2,
	.words_max = 2,
	.takes_paths = true,
	.run = cp_run,
};
