#include "session/store/unpacker.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "common/buffer.h"
#include "common/field.h"
#include "common/own.h"
#include "common/progress.h"
#include "common/spawn.h"
#include "session/program.h"
#include "session/store/extraction.h"

#define PIPE_SIZE MIB
#define READ_SIZE (256 * KIB)
#define LAST_WORDS_MAX (4 * KIB)
#define LIMIT_MAX (INT64_C(1) << 40)

struct unpacker {
	struct job *job;
	const struct unpacker_request *request;
	struct unpacked *result;

	struct process process;
	int pipe_fd;
	int log_fd;	      /* Its standard error, which must not be the user's terminal. */
	struct draft scratch; /* Where its spool is. */

	struct extraction extraction;
	struct progress progress;
	size_t layers;
};

int unpacker_open(const char *path, struct fault *fault)
{
	struct stat status;
	AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						   : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) < 0)
		return fault_errno(fault, -errno, "Cannot open %s", path);
	if (S_ISDIR(status.st_mode))
		return fault_set(
			fault, FAULT_IS_DIRECTORY,
			"%s is a directory: pipe in `tar -C DIR -c .`, and give - as the file.",
			path);
	if (isatty(fd))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "A terminal is no archive: name a file, or pipe one in.");

	/* The usual 64 KiB make its writer and the unpacker take turns. */
	if (S_ISFIFO(status.st_mode))
		fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
	return take_fd(&fd);
}

static int read_limit(struct job *job, const char *option, json_int_t otherwise, uint64_t *ret)
{
	json_int_t value = field_exists(job->options, option) ? field_integer(job->options, option)
							      : otherwise;

	if (value < 1 || value > LIMIT_MAX)
		return fault_set(&job->fault, FAULT_INVALID_PARAMS, "--%s must be from 1 to %jd.",
				 option, (intmax_t)LIMIT_MAX);
	*ret = (uint64_t)value;
	return 0;
}

static int open_spool(const struct draft *scratch)
{
	AUTO_CLOSE int fd =
		openat(scratch->files_fd, "spool", O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return fd < 0 || unlinkat(scratch->files_fd, "spool", 0) < 0 ? -errno : take_fd(&fd);
}

/* It has no environment, since this one may hold tokens. */
static int spawn(struct unpacker *unpacker, int program_fd, int out_fd, int spool_fd)
{
	const struct unpacker_request *request = unpacker->request;
	const int fds[] = { request->archive_fd, out_fd,
			    unpacker->log_fd, [UNPACK_FD_SPOOL] = spool_fd };
	AUTO_FREE char *size = must_format("%ju", (uintmax_t)unpacker->extraction.size_max);
	const char *argv[] = {
		UNPACK_PROGRAM, request->keeps_layers ? UNPACK_MODE_LAYERS : UNPACK_MODE_IMAGE,
		size,		request->tag,
		NULL,
	};

	pid_t pid = spawn_fork();
	if (pid != 0)
		return process_adopt(&unpacker->process, pid);
	if (spawn_arrange(fds, ARRAY_SIZE(fds), &program_fd) == 0)
		fexecve(program_fd, (char *const *)argv, (char *const[]){ NULL });
	_exit(EXIT_FAILURE);
}

static int start(struct unpacker *unpacker)
{
	int ends[2];

	unpacker->log_fd = memfd_create("log", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (unpacker->log_fd < 0 || ftruncate(unpacker->log_fd, LAST_WORDS_MAX) < 0 ||
	    fcntl(unpacker->log_fd, F_ADD_SEALS, F_SEAL_GROW) < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return -errno;

	AUTO_CLOSE int out_fd = ends[1];
	unpacker->pipe_fd = ends[0];
	fcntl(out_fd, F_SETPIPE_SZ, PIPE_SIZE);

	AUTO_CLOSE int spool_fd = open_spool(&unpacker->scratch);
	if (spool_fd < 0)
		return spool_fd;

	AUTO_CLOSE int program_fd = spawn_open_beside_self(UNPACK_PROGRAM, O_PATH);
	return program_fd < 0 ? program_fd : spawn(unpacker, program_fd, out_fd, spool_fd);
}

static int refuse_broken(struct unpacker *unpacker)
{
	char words[LAST_WORDS_MAX + 1] = "";
	int code = process_finish(&unpacker->process);

	ssize_t size = pread(unpacker->log_fd, words, LAST_WORDS_MAX, 0);
	size = size < 0 ? 0 : (ssize_t)strlen(words);
	if (size > 0 && words[size - 1] == '\n')
		words[size - 1] = '\0';
	return fault_set(&unpacker->job->fault, FAULT_INTERNAL,
			 "The reader of the archive failed, with status %d%s%s", code,
			 *words ? ": " : ".", words);
}

static int take_about(struct unpacker *unpacker, struct parcel parcel)
{
	const struct unpacker_request *request = unpacker->request;
	json_t *about = json_loadb((const char *)parcel.data, parcel.size, 0, NULL);

	unpacker->result->about = about;
	if (!json_is_object(about))
		return fault_set(&unpacker->job->fault, FAULT_INVALID_PARAMS,
				 "The archive's manifest or configuration is malformed.");
	return request->check ? request->check(about, request->context, &unpacker->job->fault) : 0;
}

static int add_draft(struct unpacker *unpacker)
{
	struct unpacked *result = unpacker->result;
	struct draft *draft = &result->drafts[result->draft_count++];

	*draft = DRAFT_EMPTY;
	return draft_init(draft, &unpacker->job->catalog, &unpacker->job->fault);
}

static int take_layer(struct unpacker *unpacker)
{
	struct unpacked *result = unpacker->result;

	if (++unpacker->layers > UNPACK_LAYERS_MAX)
		return refuse_broken(unpacker);
	if ((unpacker->request->keeps_layers || result->draft_count == 0) &&
	    (extraction_close_tree(&unpacker->extraction) < 0 || add_draft(unpacker) < 0))
		return -EINVAL;
	return extraction_start_layer(&unpacker->extraction,
				      result->drafts[result->draft_count - 1].files_fd);
}

static int take_end(struct unpacker *unpacker, struct parcel parcel)
{
	const char *digest;

	if (!parcel_take_text(&parcel, &digest) || !parcel_is_digest(digest))
		return refuse_broken(unpacker);
	if (unpacker->layers == 0 ||
	    (unpacker->extraction.entries == 0 && !unpacker->request->keeps_layers))
		return fault_set(&unpacker->job->fault, FAULT_INVALID_PARAMS,
				 "The archive holds no files.");
	memcpy(unpacker->result->digest, digest, PARCEL_DIGEST_SIZE);
	return extraction_close_tree(&unpacker->extraction);
}

static int take_content(struct unpacker *unpacker, struct parcel parcel)
{
	if (parcel.type == PARCEL_ENTRY)
		progress_end_file(&unpacker->progress);
	else if (parcel.type == PARCEL_DATA && parcel.size > sizeof(uint64_t))
		progress_add(&unpacker->progress, parcel.size - sizeof(uint64_t), 0);
	return extraction_take(&unpacker->extraction, parcel);
}

static int take(struct unpacker *unpacker, struct parcel parcel)
{
	const char *message;
	uint32_t percent;

	if (parcel.type == PARCEL_FAULT && parcel_take_text(&parcel, &message))
		return fault_set(&unpacker->job->fault, FAULT_INVALID_PARAMS, "%s", message);
	if (parcel.type == PARCEL_PROGRESS && parcel_take(&parcel, &percent, sizeof(percent))) {
		progress_set_percent(&unpacker->progress, percent);
		return 0;
	}
	if (!unpacker->result->about)
		return parcel.type == PARCEL_ABOUT ? take_about(unpacker, parcel)
						   : refuse_broken(unpacker);
	if (parcel.type == PARCEL_LAYER)
		return take_layer(unpacker);
	return parcel.type == PARCEL_END ? take_end(unpacker, parcel)
					 : take_content(unpacker, parcel);
}

static int receive(struct unpacker *unpacker)
{
	AUTO_BUFFER struct buffer in = { 0 };

	while (!unpacker->result->digest[0]) {
		struct parcel parcel;
		ssize_t size = parcel_parse(in.data, in.size, &parcel);

		if (size > 0) {
			if (take(unpacker, parcel) < 0)
				return -EINVAL;
			buffer_consume(&in, (size_t)size);
			continue;
		}
		if (size < 0 || buffer_reserve(&in, READ_SIZE) < 0 ||
		    (size = read(unpacker->pipe_fd, in.data + in.size, READ_SIZE)) <= 0)
			return refuse_broken(unpacker);
		in.size += (size_t)size;
	}
	return 0;
}

static int run(struct unpacker *unpacker)
{
	struct extraction *extraction = &unpacker->extraction;
	struct job *job = unpacker->job;

	if (read_limit(job, "max-mb", UNPACKER_MB_DEFAULT, &extraction->size_max) < 0 ||
	    read_limit(job, "max-entries", UNPACKER_ENTRIES_DEFAULT, &extraction->entries_max) <
		    0 ||
	    draft_init(&unpacker->scratch, &job->catalog, &job->fault) < 0)
		return -EINVAL;
	extraction->size_max *= MIB;
	extraction->keeps_whiteouts = unpacker->request->keeps_layers;
	extraction->fault = &job->fault;

	int r = start(unpacker);
	return r < 0 ? fault_errno(&job->fault, r, "Cannot start " UNPACK_PROGRAM)
		     : receive(unpacker);
}

int unpacker_run(struct job *job, const struct unpacker_request *request, struct unpacked *ret)
{
	struct unpacker unpacker = {
		.job = job,
		.request = request,
		.result = ret,
		.process = PROCESS_EMPTY,
		.pipe_fd = -1,
		.log_fd = -1,
		.scratch = DRAFT_EMPTY,
		.extraction = EXTRACTION_EMPTY,
	};

	ret->drafts = must_alloc(UNPACK_LAYERS_MAX * sizeof(*ret->drafts));
	if (!request->is_quiet)
		progress_init(&unpacker.progress);

	int r = run(&unpacker);
	process_finish(&unpacker.process);
	close_fd(&unpacker.pipe_fd);
	close_fd(&unpacker.log_fd);
	draft_finish(&unpacker.scratch);
	extraction_finish(&unpacker.extraction);

	if (r < 0) {
		progress_erase(&unpacker.progress);
		return r;
	}
	progress_finish(&unpacker.progress);
	omissions_log(&unpacker.extraction.omissions);
	ret->size = unpacker.extraction.size;
	return 0;
}

void unpacked_finish(struct unpacked *unpacked)
{
	for (size_t i = 0; i < unpacked->draft_count; i++)
		draft_finish(&unpacked->drafts[i]);
	free(unpacked->drafts);
	json_decref(unpacked->about);
	*unpacked = (struct unpacked){ 0 };
}
