/* The commands. Each is declared once, and its parsing and its help come from that. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "common/option.h"

#define COMMAND_WORDS_ANY SIZE_MAX

/* For the options of each command that prints data. */
#define COMMAND_OPTION_JSON                                               \
	{                                                                 \
		"json", 0, OPTION_FLAG, NULL, "Print the result as JSON." \
	}

struct invocation;

struct command {
	const char *name;
	const char *summary;

	/* For a command that is another executable: its path from this one's directory. */
	const char *program;

	/* For a group, such as "image": its commands, such as "image ls", and then NULL. */
	const struct command *const *members;

	const char *usage;		   /* What follows the options: "[ID] X Y". */
	const char *details;		   /* Whole lines for the help, or NULL. */
	const char *example;		   /* Whole lines. */
	const struct option_spec *options; /* Besides the shared ones. NULL for none. */

	bool takes_session; /* As an optional first word, which the counts leave out. */
	bool takes_program; /* The words are a program and its arguments, options included. */
	bool takes_ports;   /* So 3000 is a port, though it could start an id. */
	bool takes_path;    /* An absolute one, so any other first word is the session. */
	bool takes_paths;   /* The words may be any bytes, and come as filename_escape has them. */
	size_t words_min;
	size_t words_max;

	/* Returns the exit status, or a negative errno with the invocation's fault filled in. */
	int (*run)(struct invocation *invocation);
};

extern const struct command command_serve, command_doctor, command_setup;
extern const struct command command_create, command_ls, command_rm, command_watch, command_events;
extern const struct command command_top, command_extend, command_pause, command_resume;
extern const struct command command_shot, command_resize, command_click, command_type, command_key;
extern const struct command command_move, command_pointer, command_mousedown, command_mouseup;
extern const struct command command_drag, command_scroll, command_keydown, command_keyup;
extern const struct command command_getclip, command_setclip;
extern const struct command command_windows, command_focus, command_close;
extern const struct command command_step, command_wait;
extern const struct command command_open, command_read, command_pdf;
extern const struct command command_files, command_changes, command_diff;
extern const struct command command_shell, command_run;
extern const struct command command_ps, command_attach, command_await, command_kill;
extern const struct command command_exec, command_call;
extern const struct command command_ports, command_forward, command_expose;
extern const struct command command_pool, command_drain;
extern const struct command command_image, command_snapshot, command_snapshot_create;
extern const struct command command_mcp;
extern const struct command command_vnc;
extern const struct command command_cp;
extern const struct command command_ticket, command_revoke;
extern const struct command command_ask, command_release;
extern const struct command command_replay, command_recordings;
extern const struct command command_egress, command_policy;
extern const struct command command_allow, command_deny, command_answer;

/* Returns NULL if there is none of that name. */
const struct command *command_find(const char *name);
const struct command *command_find_member(const struct command *group, const char *word);

/* Its own options and the shared ones, ending with { 0 }. The caller frees the array. */
struct option_spec *command_options(const struct command *command);

void command_print_help(FILE *out, const struct command *command);
void command_print_overview(FILE *out);
