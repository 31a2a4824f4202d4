/* The commands that are executables of their own. They get their arguments untouched. */
#include "clients/cli/command.h"

const struct command command_serve = {
	.name = "serve",
	.summary = "Run the manager, which the other commands talk to.",
	.program = "libexec/deskbox-manager",
};

const struct command command_doctor = {
	.name = "doctor",
	.summary = "Check that this machine can run sessions, and say what to fix.",
	.program = "libexec/deskbox-doctor",
};

const struct command command_setup = {
	.name = "setup",
	.summary = "Prepare a host that is not Debian.",
	.program = "libexec/deskbox-setup",
};

const struct command command_diff = {
	.name = "diff",
	.summary = "List what a session has changed in its shared and copied folders.",
	.program = "libexec/deskbox-diff",
};
