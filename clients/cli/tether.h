/* Joins this process's input, output, terminal and signals to a process in a session. */
#pragma once

#include "clients/cli/invocation.h"

struct tether_options {
	const char *method; /* exec.start or exec.attach. */
	json_t *params;	    /* Taken. */
	bool passes_input;

	/* Ctrl-C gives the process only a moment to end, as when this one is told to end. */
	bool is_impatient;
};

/*
 * Runs until the process ends, or the user leaves it. One that it started gets the signals that end
 * this process. Returns the exit status, or an error with the invocation's fault.
 */
int tether_run(struct invocation *invocation, const struct tether_options *options);

/* The exit status for a result with `exit_code` and `timed_out`. */
int tether_exit_status(const json_t *outcome);
