/*
 * The store writes, lists and removes images and snapshots, and exits. The launcher starts it for
 * the manager's calls, a keeper for its own session, and `deskbox` for the local commands.
 *
 * It is root if they are. It trusts its arguments and the store's records. From the manager it
 * takes only names, and it follows no link in a layer, whose files are a session's or an archive's.
 */
#include <sys/prctl.h>
#include <sys/stat.h>

#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "session/store/verb.h"
#include "session/storejob.h"

static int parse(struct job *job, char *const *argv)
{
	const struct verb *verb = job->verb;
	AUTO_FREE struct option_spec *options = verb_options(verb);

	int r = option_parse(options, argv, false, &job->options, &job->words, &job->fault);
	if (r < 0 || field_is_true(job->options, "help"))
		return r;

	size_t count = json_array_size(job->words);
	if (count < verb->words_min || count > verb->words_max)
		return fault_set(&job->fault, FAULT_INVALID_PARAMS,
				 "Too %s arguments: `deskbox %s` takes %s; try --help.",
				 count < verb->words_min ? "few" : "many", verb->name,
				 verb->usage ?: "only options");
	return job_check_is_meant_here(job);
}

static int run(struct job *job, char *const *argv)
{
	if (parse(job, argv) < 0) {
		log_line("%s", job->fault.message);
		return EXIT_USAGE;
	}
	if (!job->verb->is_internal && field_is_true(job->options, "help")) {
		verb_print_help(stdout, job->verb);
		return EXIT_SUCCESS;
	}

	int status = job->verb->run(job);
	if (status < 0)
		log_line("%s", job->fault.message);
	if (job->verb->collects)
		job_collect(job);
	return status < 0 ? EXIT_FAILURE : status;
}

static bool has_data_directory(void)
{
	struct stat status;

	return fstat(STORE_FD_DATA, &status) == 0 && S_ISDIR(status.st_mode);
}

int main(int argc, char **argv)
{
	struct job job = { .data_fd = -1, .catalog = CATALOG_EMPTY };
	char *const *rest;

	log_inherit("store");
	job.verb = argc > 0 ? verb_find(argv + 1, &rest) : NULL;
	if (!job.verb || (job.verb->is_internal && !has_data_directory())) {
		log_line("this program is started by `deskbox`, not by hand");
		return EXIT_FAILURE;
	}

	/* Before Linux 6.14, a program run by descriptor is named after that number. */
	prctl(PR_SET_NAME, "deskbox-store", 0, 0, 0);
	close_range(STORE_FD_CALLER, ~0U, CLOSE_RANGE_CLOEXEC);
	umask(022);

	int status = run(&job, rest);
	catalog_finish(&job.catalog);
	json_decref(job.options);
	json_decref(job.words);
	return status;
}
