#include "clients/cli/command.h"

#include <string.h>

#include "common/own.h"
#include "common/text.h"

static const struct command *const commands[] = {
	&command_serve,	    &command_doctor,  &command_setup,	   &command_create,
	&command_ls,	    &command_top,     &command_extend,	   &command_pause,
	&command_resume,    &command_rm,      &command_watch,	   &command_vnc,
	&command_events,    &command_step,    &command_wait,	   &command_shot,
	&command_resize,    &command_click,   &command_move,	   &command_pointer,
	&command_mousedown, &command_mouseup, &command_drag,	   &command_scroll,
	&command_type,	    &command_key,     &command_keydown,	   &command_keyup,
	&command_getclip,   &command_setclip, &command_windows,	   &command_focus,
	&command_close,	    &command_open,    &command_read,	   &command_pdf,
	&command_exec,	    &command_shell,   &command_run,	   &command_ps,
	&command_attach,    &command_await,   &command_kill,	   &command_cp,
	&command_ports,	    &command_forward, &command_expose,	   &command_files,
	&command_changes,   &command_diff,    &command_egress,	   &command_policy,
	&command_allow,	    &command_deny,    &command_answer,	   &command_ask,
	&command_release,   &command_replay,  &command_recordings, &command_pool,
	&command_ticket,    &command_revoke,  &command_mcp,	   &command_image,
	&command_snapshot,  &command_call,    &command_drain,
};

static const struct option_spec session_option = {
	"session", 's', OPTION_TEXT, "ID", "The session, or the start of its id.",
};

static const struct option_spec state_dir_option = {
	"state-dir", 0, OPTION_TEXT, "DIR", "Use the manager that has this state directory.",
};

const struct command *command_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (text_equal(commands[i]->name, name))
			return commands[i];
	return NULL;
}

static const char *last_word(const struct command *member)
{
	return strchr(member->name, ' ') + 1;
}

const struct command *command_find_member(const struct command *group, const char *word)
{
	for (const struct command *const *member = group->members; *member; member++)
		if (text_equal(last_word(*member), word))
			return *member;
	return NULL;
}

struct option_spec *command_options(const struct command *command)
{
	size_t count = 0;

	while (command->options && command->options[count].name)
		count++;

	/* The two shared options and the end. */
	struct option_spec *options = must_alloc((count + 3) * sizeof(*options));
	for (size_t i = 0; i < count; i++)
		options[i] = command->options[i];
	if (command->takes_session)
		options[count++] = session_option;
	options[count] = state_dir_option;
	return options;
}

static void print_group_help(FILE *out, const struct command *group)
{
	fprintf(out, "Usage: deskbox %s COMMAND [OPTIONS] ...\n\n%s\n\nCommands:\n", group->name,
		group->summary);
	for (const struct command *const *member = group->members; *member; member++)
		fprintf(out, "  %-11s%s\n", last_word(*member), (*member)->summary);
	option_print_example(out, group->example);
}

void command_print_help(FILE *out, const struct command *command)
{
	AUTO_FREE struct option_spec *options = command_options(command);
	const struct option_page page = {
		command->name,	  command->usage, command->summary,
		command->details, options,	  command->example,
	};

	if (command->members)
		print_group_help(out, command);
	else
		option_print_page(out, &page);
}

void command_print_overview(FILE *out)
{
	fputs("Usage: deskbox COMMAND [OPTIONS] [ID] ...\n"
	      "\n"
	      "Disposable Linux desktops for agents.\n"
	      "\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-11s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\n"
	      "A session's ID may be shortened, or left out when there is one session.\n"
	      "`deskbox COMMAND --help` says more about a command.\n"
	      "`deskbox --version` prints the version.\n"
	      "\n"
	      "Environment:\n"
	      "  DESKBOX_URL        The manager. By default the one on this machine.\n"
	      "  DESKBOX_TOKEN      Its token, or a ticket for one session.\n"
	      "  DESKBOX_STATE_DIR  Where to read those two when they are not set.\n"
	      "  DESKBOX_CA         For an https URL: a file of the authorities to trust, as PEM.\n"
	      "  DESKBOX_SESSION    The session to use when none is named.\n"
	      "  DESKBOX_NODES      The nodes of a fleet, for lists and shortened ids.\n"
	      "\n"
	      "Example:\n"
	      "  deskbox create --allow example.com https://example.com\n"
	      "  deskbox shot -o page.png\n",
	      out);
}
