#include "session/guest/job.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "common/field.h"
#include "common/file.h"
#include "common/frame.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/worker.h"
#include "session/guest/child.h"
#include "session/guest/user.h"

#define JOBS_MAX 256
#define JOB_TIMEOUT_S 60

/* In the child: a memfd, which gets one frame with either "result" or "kind" and "message". */
#define ANSWER_FD 3

struct job {
	struct peer_call *call;
	job_fn *work;
	struct child *child;
	struct timer *timer;
	int answer_fd;
};

static size_t job_count;

static int write_answer(const json_t *answer, const struct buffer *tail)
{
	AUTO_BUFFER struct buffer head = { 0 };

	int r = frame_append_head(&head, answer);
	if (r == 0)
		r = file_write_all(ANSWER_FD, head.data, head.size);
	return r < 0 ? r : file_write_all(ANSWER_FD, tail->data, tail->size);
}

static int run_job(void *context)
{
	const struct job *job = context;
	AUTO_JSON json_t *result = json_object();
	AUTO_JSON json_t *answer = NULL;
	AUTO_BUFFER struct buffer tail = { 0 };
	struct fault fault;

	/* A path can name /proc/self/fd, so the guest's descriptors go first, even its log. */
	int fds[] = { -1, -1, -1, job->answer_fd, job->call->fd, GUEST_FD_ORIGINAL };
	if (spawn_arrange(fds, ARRAY_SIZE(fds), NULL) < 0 ||
	    close_range(JOB_ORIGINAL_FD + 1, ~0U, 0) < 0)
		return EXIT_FAILURE;

	child_raise_oom_score();
	signal(SIGPIPE, SIG_IGN);
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 || user_become(&user_agent) < 0)
		return EXIT_FAILURE;

	if (job->work(job->call, result, &tail, &fault) == 0) {
		answer = json_pack("{sO}", "result", result);
	} else {
		buffer_finish(&tail);
		answer = json_pack("{ss so}", "kind", fault_kind_name(fault.kind), "message",
				   text_to_json(fault.message, strlen(fault.message)));
	}
	return write_answer(answer, &tail) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int pass_on_frame(struct peer_call *call, const uint8_t *bytes, size_t size)
{
	AUTO_JSON json_t *answer = NULL;
	struct frame frame;
	struct fault fault;

	if (frame_split(bytes, size, &frame) < 0 ||
	    frame_parse_json(frame.json, frame.json_size, &answer, &fault) < 0)
		return -EBADMSG;

	const char *message = field_text(answer, "message");
	if (message)
		peer_fail(call, fault_kind_from_name(field_text(answer, "kind")), "%s", message);
	else
		peer_reply_data(call, json_incref(json_object_get(answer, "result")), frame.tail,
				frame.tail_size);
	return 0;
}

static int pass_on_answer(const struct job *job)
{
	off_t size = lseek(job->answer_fd, 0, SEEK_END);
	if (size < 0)
		return -errno;

	void *bytes = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, job->answer_fd, 0);
	if (bytes == MAP_FAILED)
		return -errno;

	int r = pass_on_frame(job->call, bytes, (size_t)size);
	munmap(bytes, (size_t)size);
	return r;
}

static void job_free(struct job *job)
{
	timer_free(job->timer);
	close_fd(&job->answer_fd);
	free(job);
	job_count--;
}

static void on_job_exit(int exit_code, void *context)
{
	struct job *job = context;

	if (exit_code != 0 || pass_on_answer(job) < 0)
		peer_fail(
			job->call, FAULT_INTERNAL,
			"The file operation ended with status %d and no answer: the session may be "
			"out of memory.",
			exit_code);
	job_free(job);
}

/* A search may ask for less. */
static double timeout_s(const struct job *job)
{
	return field_number(job->call->params, "timeout_s") ?: JOB_TIMEOUT_S;
}

static void on_timeout(void *context)
{
	struct job *job = context;

	child_kill(job->child);
	peer_fail(job->call, FAULT_TIMEOUT, "The file operation took more than %g seconds.",
		  timeout_s(job));
	job_free(job);
}

void job_start(struct peer_call *call, job_fn *work)
{
	struct fault fault;

	if (job_count == JOBS_MAX) {
		peer_fail(call, FAULT_CAPACITY,
			  "The session is doing %d file operations already: wait for one to end.",
			  JOBS_MAX);
		return;
	}

	struct job *job = must_alloc(sizeof(*job));
	*job = (struct job){ .call = call, .work = work, .timer = timer_new(on_timeout, job) };
	job_count++;

	job->answer_fd = memfd_create("answer", MFD_CLOEXEC);
	int r = job->answer_fd < 0 ? -errno : child_start(run_job, on_job_exit, job, &job->child);
	if (r < 0) {
		child_fault(&fault, r, "the file operation");
		peer_fail_with(call, &fault);
		job_free(job);
		return;
	}
	if (call->fd < 0)
		timer_start(job->timer, (uint64_t)(timeout_s(job) * 1000));
	close_fd(&call->fd);
}
