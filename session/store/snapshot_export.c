/*
 * A tar file names a blob by its digest before the blob's first byte. So the files are read twice,
 * and in return an export needs no room in the store, and can go down a pipe.
 */
#include <fcntl.h>
#include <libgen.h>
#include <string.h>

#include "common/field.h"
#include "common/file.h"
#include "common/own.h"
#include "common/staging.h"
#include "common/text.h"
#include "session/store/layout.h"
#include "session/store/pax.h"
#include "session/store/verb.h"
#include "session/view.h"

static const struct option_spec options[] = {
	{ "replace", 0, OPTION_FLAG, NULL, "Replace a file of that name." },
	{ 0 },
};

static int check_vacancy(struct job *job, int dir_fd, const char *path)
{
	if (field_is_true(job->options, "replace") ||
	    faccessat(dir_fd, path, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	return fault_set(&job->fault, FAULT_INVALID_PATH,
			 "%s exists: give --replace, or another name.", job_word(job, 1));
}

/* A pipe or a device is written to, and keeps its name. */
static int open_stream(const char *path, struct staging *output, struct fault *fault)
{
	bool is_standard = text_equal(path, "-");
	struct stat status;

	output->fd = is_standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
				 : open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	if (output->fd < 0 || fstat(output->fd, &status) < 0)
		return fault_errno(fault, -errno, "Cannot write %s", path);
	if (!is_standard && S_ISREG(status.st_mode))
		return fault_set(fault, FAULT_INVALID_PATH,
				 "%s is a link to a file: name that file, or give - for standard "
				 "output.",
				 path);
	if (isatty(output->fd))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "An archive is not for a terminal: name a file, or pipe it on.");
	return 0;
}

/* A stream leaves output->dir_fd at -1. */
static int open_output(struct job *job, struct staging *output)
{
	const char *path = job_word(job, 1);
	AUTO_FREE char *copy = must_strdup(path);
	struct stat status;

	if (text_equal(path, "-") || !*path || path[strlen(path) - 1] == '/' ||
	    (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)))
		return open_stream(path, output, &job->fault);
	if (check_vacancy(job, AT_FDCWD, path) < 0)
		return -EINVAL;

	int dir_fd = open(dirname(copy), O_PATH | O_DIRECTORY | O_CLOEXEC);
	int r = dir_fd < 0 ? -errno : staging_open(output, dir_fd);
	return r < 0 ? fault_errno(&job->fault, r, "Cannot write %s", path) : 0;
}

static int commit_output(struct job *job, struct staging *output)
{
	AUTO_FREE char *copy = must_strdup(job_word(job, 1));
	const char *name = basename(copy);

	if (output->dir_fd < 0)
		return 0;
	if (check_vacancy(job, output->dir_fd, name) < 0)
		return -EINVAL;

	int r = fsync(output->fd) < 0 ? -errno : staging_commit(output, name, 0600);
	return r < 0 ? fault_errno(&job->fault, r, "Cannot write %s", job_word(job, 1)) : 0;
}

static int write_archive(struct packer_request request, int out_fd, struct fault *fault)
{
	static const char end[PAX_END_SIZE];
	const struct label label = label_from_record(request.stack->name, request.stack->record);
	AUTO_BUFFER struct buffer head = { 0 };
	struct packed measured, written;

	if (packer_run(&request, &measured, fault) < 0)
		return -EINVAL;

	int r = layout_format(&label, &measured, &head)
			?: file_write_all(out_fd, head.data, head.size);
	if (r < 0)
		return fault_errno(fault, r, "Cannot write the archive");

	progress_init(request.progress);
	request.out_fd = out_fd;
	request.expected_size = measured.size;
	if (packer_run(&request, &written, fault) < 0)
		return -EINVAL;
	if (!text_equal(written.digest, measured.digest))
		return fault_set(fault, FAULT_INTERNAL,
				 "The host's /usr changed during the export: try again.");

	r = file_write_all(out_fd, end, sizeof(end));
	return r < 0 ? fault_errno(fault, r, "Cannot write the archive") : 0;
}

static int export_stack(const struct stack *stack, int out_fd, struct fault *fault)
{
	struct progress progress;

	if (view_prepare(stack, fault) < 0)
		return -EINVAL;

	AUTO_CLOSE int view_fd = view_open(stack, 0, fault);
	AUTO_CLOSE int base_fd = view_fd < 0 ? view_fd : view_open(stack, stack->depth, fault);
	if (base_fd < 0)
		return -EINVAL;

	const struct packer_request request = {
		.stack = stack,
		.view_fd = view_fd,
		.base_fd = base_fd,
		.out_fd = -1,
		.progress = &progress,
	};
	progress_init(&progress);
	int r = write_archive(request, out_fd, fault);
	if (r < 0)
		progress_erase(&progress);
	else
		progress_finish(&progress);
	return r;
}

static int export(struct job *job)
{
	AUTO_STAGING struct staging output = STAGING_EMPTY;
	AUTO_STACK struct stack stack = STACK_EMPTY;
	AUTO_JSON json_t *record = NULL;
	const char *name = job_word(job, 0);

	/* The name is looked up first, since there may be no data directory at all. */
	return job_open(job, false)
		       ?: catalog_read(&job->catalog, RECORD_SNAPSHOT, name, &record, &job->fault)
		       ?: stack_open(&stack, job->data_fd, NULL, name, &job->fault)
		       ?: open_output(job, &output)
		       ?: export_stack(&stack, output.fd, &job->fault) ?: commit_output(job, &output);
}

const struct verb verb_snapshot_export = {
	.name = "snapshot export",
	.summary = "Write a snapshot to an OCI archive, for another store.",
	.usage = "NAME FILE",
	.details =
		"FILE appears whole or not at all, and only its owner may read it: it holds the\n"
		"snapshot's logins. - is standard output. The base is named, and not included.\n",
	.example =
		"deskbox snapshot export logged-in logged-in.tar\n"
		"deskbox snapshot export logged-in - | ssh example.com deskbox snapshot import -\n",
	.options = options,
	.words_min = 2,
	.words_max = 2,
	.run = export,
};
