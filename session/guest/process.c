#include "session/guest/process.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "common/field.h"
#include "common/own.h"
#include "session/guest/capture.h"
#include "session/guest/child.h"
#include "session/guest/command.h"
#include "session/guest/terminal.h"

#define BACKLOG_SIZE MIB
#define READ_SIZE (64 * KIB)

/* More than the kernel holds for a terminal, which cannot say how much that is. */
#define TERMINAL_UNREAD_MAX (256 * KIB)

/* The program's ends of its standard input, output and error. */
struct ends {
	int fds[3];
};

static void ends_finish(struct ends *ends)
{
	for (size_t i = 0; i < ARRAY_SIZE(ends->fds); i++)
		close_fd(&ends->fds[i]);
}

/* Returns how many bytes it read. */
static size_t read_once(struct process_source *source, size_t max)
{
	static uint8_t chunk[READ_SIZE];
	struct process *process = source->process;

	ssize_t n = read(source->fd, chunk, MIN(max, sizeof(chunk)));
	if (n > 0) {
		if (backlog_add(&process->backlog, (enum stream)(source - process->sources), chunk,
				(size_t)n) < 0)
			process->backlog.dropped += (size_t)n;
		return (size_t)n;
	}
	if (n == 0 || errno != EAGAIN)
		watch_free(take_ptr(&source->watch));
	return 0;
}

void process_resume(struct process *process)
{
	for (size_t i = 0; i < STREAM_COUNT; i++)
		if (process->sources[i].watch)
			watch_set(process->sources[i].watch,
				  backlog_is_full(&process->backlog) ? 0 : WATCH_READ);
}

static void on_readable(void *context, int events)
{
	struct process_source *source = context;
	struct process *process = source->process;

	(void)events;
	read_once(source, READ_SIZE);
	process_resume(process);
	process->on_change(NULL, process->context);
}

/* Only what is there now: a process in the background may never stop writing. */
static void read_rest(struct process_source *source)
{
	int waiting = TERMINAL_UNREAD_MAX;

	if (!source->watch ||
	    (!source->process->has_terminal && ioctl(source->fd, FIONREAD, &waiting) < 0))
		return;
	for (size_t left = (size_t)waiting, n = 1; left > 0 && n > 0; left -= n)
		n = read_once(source, left);
}

/* What is left in the background can go on writing to a pipe. A terminal hangs up on it. */
static void disconnect(struct process *process)
{
	intake_free(take_ptr(&process->intake));
	close_fd(&process->inner_fd);
	for (size_t i = 0; i < STREAM_COUNT; i++) {
		struct process_source *source = &process->sources[i];
		bool is_open_pipe = source->watch && !process->has_terminal;

		watch_free(take_ptr(&source->watch));
		if (is_open_pipe)
			capture_discard(take_fd(&source->fd));
		close_fd(&source->fd);
	}
}

static void on_task_start(void *context)
{
	struct process *process = context;

	process->state = PROCESS_RUNNING;
	process->on_change(NULL, process->context);
}

static void on_task_exit(struct task_outcome outcome, const struct fault *fault, void *context)
{
	struct process *process = context;

	for (size_t i = 0; i < STREAM_COUNT; i++)
		read_rest(&process->sources[i]);
	disconnect(process);
	process->task = NULL;
	process->outcome = outcome;
	process->state = PROCESS_ENDED;
	process->on_change(fault, process->context);
}

static int watch_source(struct process_source *source)
{
	source->watch = watch_new(source->fd, WATCH_READ, on_readable, source);
	return source->watch ? 0 : -ENOMEM;
}

/* Takes fd. */
static int open_intake(struct process *process, int fd)
{
	process->intake = intake_new(fd);
	return process->intake ? 0 : -ENOMEM;
}

static int open_terminal(struct process *process, const json_t *params, struct ends *ends)
{
	struct process_source *source = &process->sources[0];
	const json_t *size = json_object_get(params, "pty");
	int columns = (int)json_integer_value(json_array_get(size, 0));
	int rows = (int)json_integer_value(json_array_get(size, 1));

	int r = terminal_open(task_user(params), &source->fd, &ends->fds[1]);
	if (r == 0)
		r = terminal_resize(source->fd, columns, rows) ?: watch_source(source);
	if (r < 0)
		return r;

	process->inner_fd = fcntl(ends->fds[1], F_DUPFD_CLOEXEC, 0);
	if (process->inner_fd < 0)
		return -errno;

	/* The loop takes one watch for each descriptor. */
	int fd = fcntl(source->fd, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? -errno : open_intake(process, fd);
}

static int open_pipes(struct process *process, const json_t *params, struct ends *ends)
{
	size_t count = field_is_true(params, "merge") ? 1 : STREAM_COUNT;
	int fd;

	int r = command_pipe(&ends->fds[0], &fd) ?: open_intake(process, fd);
	for (size_t i = 0; r == 0 && i < count; i++)
		r = command_pipe(&process->sources[i].fd, &ends->fds[1 + i])
			    ?: watch_source(&process->sources[i]);
	return r;
}

static int launch(struct process *process, const struct peer_call *call, struct fault *fault)
{
	__attribute__((cleanup(ends_finish))) struct ends ends = { { -1, -1, -1 } };

	int r = (process->has_terminal ? open_terminal : open_pipes)(process, call->params, &ends);
	if (r == -ENOSPC)
		return fault_set(fault, FAULT_CAPACITY,
				 "The session has no terminal to spare: close one.");
	if (r < 0)
		return child_fault(fault, r, "the process");

	r = intake_add(process->intake, call->data, call->size, fault);
	if (r < 0)
		return r;
	if (field_is_true(call->params, "eof") && !process->has_terminal)
		intake_end(process->intake);

	struct task_options options = {
		.params = call->params,
		.runs_aside = true,
		.on_start = on_task_start,
		.on_exit = on_task_exit,
		.context = process,
	};
	/* A stream with no end of its own shares that of standard output. */
	for (size_t i = 0; i < ARRAY_SIZE(ends.fds); i++)
		options.fds[i] = ends.fds[i] >= 0 ? ends.fds[i] : ends.fds[1];
	return task_start(&options, &process->task, fault);
}

int process_start(const struct peer_call *call, process_change_fn *on_change, void *context,
		  struct process **ret, struct fault *fault)
{
	struct process *process = must_alloc(sizeof(*process));

	process->has_terminal = field_exists(call->params, "pty");
	process->inner_fd = -1;
	process->on_change = on_change;
	process->context = context;
	backlog_init(&process->backlog, BACKLOG_SIZE);
	for (size_t i = 0; i < STREAM_COUNT; i++)
		process->sources[i] = (struct process_source){ .process = process, .fd = -1 };

	int r = launch(process, call, fault);
	if (r < 0) {
		disconnect(process);
		process_free(process);
		return r;
	}
	*ret = process;
	return 0;
}

void process_free(struct process *process)
{
	backlog_forget(&process->backlog);
	free(process);
}

void process_write(struct process *process, struct peer_call *call)
{
	bool ends = field_is_true(call->params, "eof");
	struct fault ignored;

	if (process->state == PROCESS_ENDED) {
		if (call->size > 0)
			peer_fail(call, FAULT_INVALID_PARAMS,
				  "The process has ended, with exit code %d.",
				  process->outcome.exit_code);
		else
			peer_reply(call, NULL);
		return;
	}

	if (call->size > 0)
		process->has_open_line = !strchr("\r\n", call->data[call->size - 1]);
	intake_add_call(process->intake, call);

	/* After part of a line, the first Ctrl-D only sends that part. */
	if (ends && process->has_terminal)
		for (int i = 0; i <= process->has_open_line; i++)
			(void)intake_add(process->intake,
					 &(char){ terminal_end_of_file(process->sources[0].fd) }, 1,
					 &ignored);
	else if (ends)
		intake_end(process->intake);
}

void process_signal(struct process *process, int number)
{
	if (process->state == PROCESS_ENDED)
		return;
	if (!process->has_terminal || terminal_signal(process->sources[0].fd, number) < 0)
		task_signal(process->task, number);
}

int process_resize(struct process *process, int columns, int rows, struct fault *fault)
{
	if (!process->has_terminal)
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "The process has no terminal: start it with \"pty\".");
	if (process->state == PROCESS_ENDED)
		return 0;

	int r = terminal_resize(process->sources[0].fd, columns, rows);
	return r < 0 ? fault_errno(fault, r, "Cannot resize the terminal") : 0;
}
