#include "session/guest/exec.h"

#include <sys/mman.h>

#include "common/field.h"
#include "common/file.h"
#include "common/own.h"
#include "session/guest/capture.h"
#include "session/guest/child.h"
#include "session/guest/task.h"

#define RUNS_MAX 256

struct run {
	struct peer_call *call;
	struct task *task;
	struct capture *out;
	struct capture *err; /* NULL when merged. */
};

static size_t run_count;

/* Answers with fault, or with the output if that is NULL, and frees the run. */
static void run_finish(struct task_outcome outcome, const struct fault *fault, void *context)
{
	AUTO_FREE struct run *run = context;
	AUTO_BUFFER struct buffer out = { 0 };
	AUTO_BUFFER struct buffer err = { 0 };

	bool out_truncated = capture_release(run->out, &out);
	bool err_truncated = capture_release(run->err, &err);
	size_t out_size = out.size;

	run_count--;

	if (fault) {
		peer_fail_with(run->call, fault);
	} else if (buffer_append(&out, err.data, err.size) < 0) {
		peer_fail(run->call, FAULT_CAPACITY,
			  "There is no memory for the command's output.");
	} else {
		json_t *result =
			json_pack("{si sb sb sI}", "exit_code", outcome.exit_code, "timed_out",
				  outcome.timed_out, "truncated", out_truncated || err_truncated,
				  "stdout_size", (json_int_t)out_size);
		peer_reply_data(run->call, result, out.data, out.size);
	}
}

/* A file and not a pipe, so that nobody has to wait for a command that does not read it. */
static int open_input(const uint8_t *data, size_t size, int *ret_fd)
{
	AUTO_CLOSE int fd = memfd_create("stdin", MFD_CLOEXEC);
	if (fd < 0)
		return -errno;

	int r = file_write_all(fd, data, size);
	if (r < 0)
		return r;
	if (lseek(fd, 0, SEEK_SET) < 0)
		return -errno;
	*ret_fd = take_fd(&fd);
	return 0;
}

static int run_start(struct run *run, struct fault *fault)
{
	const struct peer_call *call = run->call;
	const json_t *params = call->params;
	size_t max_output = (size_t)field_integer(params, "max_output");
	AUTO_CLOSE int in_fd = -1;
	AUTO_CLOSE int out_fd = -1;
	AUTO_CLOSE int err_fd = -1;

	int r = capture_new(max_output, &run->out, &out_fd);
	if (r == 0 && !field_is_true(params, "merge"))
		r = capture_new(max_output, &run->err, &err_fd);
	if (r == 0 && call->size > 0)
		r = open_input(call->data, call->size, &in_fd);
	if (r < 0)
		return child_fault(fault, r, "the command");

	const struct task_options options = {
		.params = params,
		.fds = { in_fd, out_fd, run->err ? err_fd : out_fd },
		.on_exit = run_finish,
		.context = run,
	};
	return task_start(&options, &run->task, fault);
}

void exec_run(struct peer_call *call, void *context)
{
	struct run *run = must_alloc(sizeof(*run));
	struct fault fault;

	(void)context;
	run->call = call;

	int r = ++run_count <= RUNS_MAX ? run_start(run, &fault)
					: fault_set(&fault, FAULT_CAPACITY,
						    "The session is running %d commands already: "
						    "wait for one to end.",
						    RUNS_MAX);
	if (r < 0)
		run_finish((struct task_outcome){ 0 }, &fault, run);
}
