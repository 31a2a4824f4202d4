/*
 * deskbox, the one command that users see. It runs the manager and the doctor, and is otherwise a
 * client of the API like any other.
 *
 * It trusts its arguments, its environment and the state directory. It shows the token to one URL
 * only, with no proxy and no redirect in between. It does not trust what comes back, since much of
 * that was written inside a session: text is escaped before it is shown. The exception is the
 * output of a command, which has to be passed on as it is.
 */
#include <fcntl.h>
#include <string.h>

#include "clients/cli/invocation.h"
#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/version.h"

/* By its path and not by its descriptor, after which the kernel would name the process "3". */
static int become_program(const char *relative, char **argv)
{
	int fd = spawn_open_beside_self(relative, O_PATH);
	if (fd < 0) {
		log_line("Cannot find %s beside this program (%s); run `make` to build it.",
			 relative, strerror(-fd));
		return EXIT_FAILURE;
	}

	AUTO_FREE char *link = must_format("/proc/self/fd/%d", fd);
	AUTO_FREE char *path = realpath(link, NULL);
	if (path) {
		argv[0] = path;
		execv(path, argv);
	}
	log_errno(-errno, "Cannot run %s", relative);
	return EXIT_FAILURE;
}

static bool asks_for_help(const char *word)
{
	return text_equal(word, "help") || text_equal(word, "--help") || text_equal(word, "-h");
}

/* argv is all of ours, since a member that is another executable gets both of its words. */
static int run_member(const struct command *group, char **argv)
{
	if (!argv[2] || asks_for_help(argv[2])) {
		command_print_help(argv[2] ? stdout : stderr, group);
		return argv[2] ? EXIT_SUCCESS : EXIT_USAGE;
	}

	const struct command *member = command_find_member(group, argv[2]);
	if (!member)
		return invocation_refuse("There is no command \"%s %s\"; try `deskbox %s --help`.",
					 group->name, argv[2], group->name);
	return member->program ? become_program(member->program, argv)
			       : invocation_run(member, argv + 3);
}

int main(int argc, char **argv)
{
	static char help_option[] = "--help";

	if (argc < 2) {
		command_print_overview(stderr);
		return EXIT_USAGE;
	}
	if (text_equal(argv[1], "--version")) {
		puts("deskbox " DESKBOX_VERSION);
		return EXIT_SUCCESS;
	}
	if (asks_for_help(argv[1]) && argc == 2) {
		command_print_overview(stdout);
		return EXIT_SUCCESS;
	}
	if (asks_for_help(argv[1])) {
		memmove(argv + 1, argv + 2, (size_t)(argc - 2) * sizeof(*argv));
		argv[argc - 1] = help_option;
	}

	const struct command *command = command_find(argv[1]);
	if (!command && argv[1][0] == '-')
		return invocation_refuse("The command comes first, and then options such as %s; "
					 "try --help.",
					 argv[1]);
	if (!command)
		return invocation_refuse("There is no command \"%s\"; try --help.", argv[1]);
	if (command->members)
		return run_member(command, argv);
	return command->program ? become_program(command->program, argv + 1)
				: invocation_run(command, argv + 2);
}
