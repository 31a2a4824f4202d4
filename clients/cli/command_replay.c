#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "clients/cli/environment.h"
#include "clients/cli/output.h"
#include "clients/cli/picture.h"
#include "clients/cli/player.h"
#include "clients/cli/shelf.h"
#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "common/staging.h"
#include "common/text.h"

#define DEFAULT_PATH "replay.html"

static const struct option_spec options[] = {
	{ "output", 'o', OPTION_TEXT, "FILE", "Default " DEFAULT_PATH "; - for stdout." },
	SHELF_OPTION,
	COMMAND_OPTION_JSON,
	{ 0 },
};

static mode_t usual_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

/* The file appears whole, or what had its name stays. */
static int replace_file(const char *path, mode_t mode, const struct reel *reel)
{
	AUTO_FREE char *name = realpath(path, NULL) ?: must_strdup(path);
	AUTO_FREE char *directory = must_strdup(name);
	AUTO_STAGING struct staging staging = STAGING_EMPTY;

	int dir_fd = open(dirname(directory), O_PATH | O_DIRECTORY | O_CLOEXEC);
	int r = dir_fd < 0 ? -errno : staging_open(&staging, dir_fd);
	if (r == 0)
		r = player_write(staging.fd, reel);
	return r < 0 ? r : staging_commit(&staging, basename(name), mode);
}

static int save(const char *path, const struct reel *reel)
{
	struct stat status;

	if (text_equal(path, "-"))
		return player_write(STDOUT_FILENO, reel);
	if (stat(path, &status) < 0)
		return replace_file(path, usual_mode(), reel);
	if (S_ISREG(status.st_mode))
		return replace_file(path, status.st_mode & 0777, reel);

	/* A pipe or a device has to stay what it is. */
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	return fd < 0 ? -errno : player_write(fd, reel);
}

static int report(struct invocation *invocation, const char *path, const struct reel *reel)
{
	AUTO_JSON json_t *result = reel_describe(reel);

	if (field_is_true(invocation->options, "json")) {
		json_object_set_new(result, "path", json_string(path));
		return output_json(result, &invocation->fault);
	}
	if (reel->stop_reason)
		log_line("The recording stopped early (%s), and the replay ends there.",
			 json_string_value(reel->stop_reason));
	else if (reel->is_live)
		log_line("The session is still running, so the replay ends at this moment.");
	else if (text_equal(field_text(result, "state"), "cut"))
		log_line("The recording was cut off, and the replay plays up to the cut.");
	return text_equal(path, "-") ? 0 : output_line(path, &invocation->fault);
}

static int run(struct invocation *invocation)
{
	const char *path = field_text(invocation->options, "output") ?: DEFAULT_PATH;
	const char *prefix =
		field_text(invocation->options, "session") ?: environment_get("DESKBOX_SESSION");
	AUTO_SHELF struct shelf shelf = SHELF_EMPTY;
	AUTO_REEL struct reel reel = REEL_EMPTY;
	const char *id = NULL;

	if (picture_check_path(invocation, path) != 0)
		return EXIT_USAGE;

	int r = shelf_open(&shelf, invocation);
	if (r == 0)
		r = shelf_choose(&shelf, prefix, &id, &invocation->fault);
	if (r == 0)
		r = reel_open(&reel, shelf.fd, id, &invocation->fault);
	if (r < 0)
		return r;

	r = save(path, &reel);
	if (r < 0)
		return fault_errno(&invocation->fault, r, "Cannot write %s", path);
	return report(invocation, path, &reel);
}

const struct command command_replay = {
	.name = "replay",
	.summary = "Make a recording into one web page that plays it.",
	.usage = "[ID]",
	.details =
		"It works during the session, after it and after a crash, and needs no manager.\n"
		"The page shows everything that was on the screen, and every command.\n",
	.example = "deskbox replay 3f2a -o run.html\n",
	.options = options,
	.takes_session = true,
	.run = run,
};
