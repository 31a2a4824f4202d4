/*
 * `deskbox doctor` tries all that a session needs, and says how to mend what is missing.
 *
 * It runs with its caller's rights. What it builds is in a temporary directory, in namespaces of
 * child processes and in cgroups beneath its own, and is gone when it exits.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/field.h"
#include "common/log.h"
#include "common/option.h"
#include "common/own.h"
#include "common/state.h"
#include "common/text.h"
#include "session/check.h"
#include "session/hierarchy.h"
#include "session/template.h"
#include "session/tree.h"

#define DEFAULT_SCRATCH_PARENT "/var/tmp"

static const struct option_spec options[] = {
	{ "state-dir", 0, OPTION_TEXT, "DIR",
	  "Try the file system of this directory; default " DEFAULT_SCRATCH_PARENT "." },
	{ "cgroup", 0, OPTION_TEXT, "PATH", "Try the limits beneath this cgroup." },
	{ "json", 0, OPTION_FLAG, NULL, "Print the findings as JSON." },
	{ 0 },
};

struct mode {
	const char *name;
	const char *summary;
	const char *not_writable;
};

static const struct mode id_mapped_mode = {
	"id-mapped",
	"Each session has host ids of its own, and root inside owns its whole file system.",
	NULL,
};
static const struct mode unmapped_mode = {
	"unmapped",
	"Each session has host ids of its own, but setuid programs such as sudo do not work.",
	"what comes from the host in /usr, /etc and /var; /usr/local is writable",
};
static const struct mode single_user_mode = {
	"single-user",
	"Sessions run as you on the host, and have the user agent but no root.",
	"what comes from the host in /usr and /var/lib/dpkg; /usr/local is writable",
};

struct findings {
	json_t *checks;
	bool can_start;
	struct stack image; /* Empty if the desktop is the host's. */
	bool id_mapped;
	bool prints;
};

/* Held back while there is something to clean up. */
static const int stop_signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM };

static void mask_stop_signals(int how)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++)
		sigaddset(&set, stop_signals[i]);
	sigprocmask(how, &set, NULL);
}

static bool is_interrupted(void)
{
	sigset_t pending;

	return sigpending(&pending) == 0 && !sigisemptyset(&pending);
}

static void print_help(void)
{
	puts("Usage: deskbox doctor [OPTIONS]\n\n"
	     "Tries each kernel feature and program that a session needs, and says how to fix\n"
	     "what is missing. Exits with 1 if a session could not start.\n\nOptions:");
	option_print_help(stdout, options);
	puts("\nExample:\n  sudo deskbox doctor --state-dir /var/lib/deskbox");
}

/* problem is NULL for a check that passed or was skipped. It may quote a program's output. */
static void record(struct findings *findings, const struct check *check, const char *status,
		   const char *problem)
{
	AUTO_BUFFER struct buffer inert = { 0 };

	json_array_append_new(findings->checks,
			      json_pack("{ss ss sb so* ss*}", "name", check->name, "status", status,
					"required", check->required, "problem",
					problem ? text_to_json(problem, strlen(problem)) : NULL,
					"fix", problem ? check->fix : NULL));
	if (!findings->prints)
		return;

	printf("%-8s %s\n", status, check->name);
	if (problem && text_append_escaped(&inert, problem, strlen(problem)) == 0)
		printf("%9s%.*s\n%9s%s\n", "", (int)inert.size, (char *)inert.data, "", check->fix);
	fflush(stdout);
}

static void run_checks(struct findings *findings, struct check_context *context)
{
	bool sandbox_works = true;
	struct fault fault;

	for (const struct check *check = checks; check->name && !is_interrupted(); check++) {
		/* A trial in a sandbox would only repeat an earlier failure under a wrong name. */
		bool thorough = sandbox_works || !check->needs_sandbox;

		context->image =
			check->is_desktop && findings->image.name ? &findings->image : NULL;
		if (check_run(check, context, thorough, &fault) < 0) {
			record(findings, check, check->required ? "failed" : "warning",
			       fault.message);
			findings->can_start &= !check->required;
			sandbox_works &= !check->sandbox_needs;
			continue;
		}
		record(findings, check, thorough ? "ok" : "skipped", NULL);
		findings->id_mapped |= thorough && text_equal(check->name, CHECK_ID_MAPPING);
	}
}

static void conclude(const struct findings *findings, const struct identity *identity)
{
	const struct mode *mode = findings->id_mapped		 ? &id_mapped_mode
				  : identity_has_block(identity) ? &unmapped_mode
								 : &single_user_mode;

	if (!findings->prints) {
		AUTO_JSON json_t *report = json_pack(
			"{sb ss? ss? ss? sO}", "ok", findings->can_start, "image",
			findings->image.name, "mode", findings->can_start ? mode->name : NULL,
			"not_writable", findings->can_start ? mode->not_writable : NULL, "checks",
			findings->checks);

		json_dumpf(report, stdout, JSON_INDENT(2));
		putchar('\n');
	} else if (!findings->can_start) {
		puts("\nSessions cannot start here until what failed is fixed.");
	} else {
		printf("\nSessions can start here, in %s mode.\n%s\n", mode->name, mode->summary);
		if (findings->image.name)
			printf("They use the image \"%s\", as this host has no desktop of its "
			       "own.\n",
			       findings->image.name);
		else if (mode->not_writable)
			printf("Not writable inside: %s.\n", mode->not_writable);
	}
}

/* As a manager chooses. Without that image, the checks will say what the host lacks. */
static void find_image(struct stack *image, const char *state_dir)
{
	AUTO_FREE char *data_dir = state_local_data_dir(state_dir);
	struct fault fault;

	if (!data_dir || check_host_desktop(&fault) == 0)
		return;

	AUTO_CLOSE int data_fd = open(data_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (data_fd >= 0 && stack_open(image, data_fd, STORE_IMAGE_DEFAULT, NULL, &fault) < 0)
		stack_finish(image);
}

static int examine(const json_t *values, int scratch_fd)
{
	AUTO_JSON json_t *list = json_array();
	struct findings findings = { list, true, STACK_EMPTY,
				     .prints = !field_is_true(values, "json") };
	struct hierarchy hierarchy;
	struct fault fault;

	AUTO_CLOSE int template_fd = mkdirat(scratch_fd, "template", 0755) < 0
					     ? -errno
					     : tree_open(scratch_fd, "template");
	if (template_fd < 0)
		return log_errno(template_fd, "cannot make a trial template");
	if (template_build(template_fd, &fault) < 0) {
		log_line("%s", fault.message);
		return -EIO;
	}

	hierarchy_init(&hierarchy, field_text(values, "cgroup"), 0);
	find_image(&findings.image, field_text(values, "state-dir"));
	struct check_context context = { identity_spare(), template_fd, &hierarchy.parent, NULL };
	run_checks(&findings, &context);
	hierarchy_finish(&hierarchy);

	bool is_complete = !is_interrupted();
	if (is_complete)
		conclude(&findings, &context.identity);
	stack_finish(&findings.image);
	return !is_complete ? -EINTR : findings.can_start ? 0 : -EOPNOTSUPP;
}

int main(int argc, char **argv)
{
	AUTO_JSON json_t *values = NULL;
	AUTO_JSON json_t *words = NULL;
	struct fault fault;

	if (option_parse(options, argv + (argc > 0), false, &values, &words, &fault) < 0) {
		log_line("%s", fault.message);
		return EXIT_USAGE;
	}
	if (field_is_true(values, "help")) {
		print_help();
		return EXIT_SUCCESS;
	}
	if (json_array_size(words) > 0) {
		log_line("doctor takes only options; try --help.");
		return EXIT_USAGE;
	}

	const char *named = field_text(values, "state-dir");
	const char *parent = named ? named : DEFAULT_SCRATCH_PARENT;
	AUTO_FREE char *scratch = must_format("%s/deskbox-doctor-XXXXXX", parent);

	umask(022);
	mask_stop_signals(SIG_BLOCK);
	if (!mkdtemp(scratch)) {
		log_errno(-errno, "cannot write to %s (name another place with --state-dir)",
			  parent);
		return EXIT_FAILURE;
	}

	AUTO_CLOSE int scratch_fd = tree_open(AT_FDCWD, scratch);
	int r = examine(values, scratch_fd);
	tree_remove(AT_FDCWD, scratch);
	mask_stop_signals(SIG_UNBLOCK);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
