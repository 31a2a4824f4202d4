#include "session/stopper.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/text.h"
#include "session/freezer.h"
#include "session/tree.h"

#define LOOK_INTERVAL_MS 1
#define CHILDREN_SIZE_MAX (16 * MIB)

/* A thread that waits in vfork for a stopped child never comes to a stop, but does nothing either.
 */
#define SLEEPER_WAIT_MS 500

struct walk {
	int (*visit)(pid_t thread, bool is_leader, void *context);
	void *context;
	pid_t process;
	struct buffer queue; /* Of pid_t. */
};

/* What one look at all the threads has found. */
struct census {
	size_t running;
	size_t asleep;
};

struct listing {
	void (*visit)(pid_t pid, void *context);
	void *context;
};

static bool means_gone(int error)
{
	return error == -ENOENT || error == -ESRCH;
}

static int queue_children(int tasks_fd, const char *thread, struct buffer *queue)
{
	AUTO_FREE char *path = must_format("%s/children", thread);
	AUTO_BUFFER struct buffer children = { 0 };
	long long child;

	int r = file_read(tasks_fd, path, CHILDREN_SIZE_MAX, &children);
	for (char *rest = (char *)children.data; r == 0 && rest;)
		if (text_parse_integer(strsep(&rest, " "), 1, INT32_MAX, &child) == 0)
			r = buffer_append(queue, &(pid_t){ (pid_t)child }, sizeof(pid_t));
	return r;
}

/* The visit comes first, so that a parent can no longer reap the children that are then listed. */
static int walk_thread(int tasks_fd, const char *name, void *context)
{
	struct walk *walk = context;
	long long thread;

	int r = text_parse_integer(name, 1, INT32_MAX, &thread)
			?: walk->visit((pid_t)thread, thread == walk->process, walk->context)
			?: queue_children(tasks_fd, name, &walk->queue);
	return means_gone(r) ? 0 : r;
}

static int walk_threads(pid_t init, int (*visit)(pid_t, bool, void *), void *context)
{
	struct walk walk = { .visit = visit, .context = context };

	int r = buffer_append(&walk.queue, &init, sizeof(init));
	while (r == 0 && walk.queue.size > 0) {
		memcpy(&walk.process, walk.queue.data, sizeof(pid_t));
		buffer_consume(&walk.queue, sizeof(pid_t));

		AUTO_FREE char *path = must_format("/proc/%d/task", walk.process);
		AUTO_CLOSE int fd = tree_open(AT_FDCWD, path);
		r = fd < 0 ? fd : tree_list(fd, walk_thread, &walk);
		if (means_gone(r))
			r = 0;
	}
	buffer_finish(&walk.queue);
	return r;
}

/* Returns the letter that ps shows. */
static int read_state(pid_t thread)
{
	AUTO_FREE char *path = must_format("/proc/%d/stat", thread);
	AUTO_BUFFER struct buffer text = { 0 };

	int r = file_read(AT_FDCWD, path, 4 * KIB, &text);
	const char *name_end = r < 0 ? NULL : strrchr((const char *)text.data, ')');
	return name_end && name_end[1] ? name_end[2] : r ?: -ESRCH;
}

/* From the interrupt on, a thread only finishes the system call that it is in. */
static int stop_thread(pid_t thread, bool is_leader, void *context)
{
	struct census *census = context;

	(void)is_leader;
	bool is_new = ptrace(PTRACE_SEIZE, thread, NULL, NULL) == 0;
	bool is_ours = ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) == 0;
	int state = read_state(thread);
	if (state < 0 || state == 'Z' || state == 'X') {
		/* Its children may have moved to a parent that this look has passed. */
		census->running += is_new || state < 0;
		return state < 0 ? state : 0;
	}
	if (!is_ours)
		return -EPERM;
	if (state == 'D' && !is_new)
		census->asleep++;
	else if (state != 't' || is_new)
		census->running++;
	return 0;
}

/* Two quiet looks in a row, since a thread can start another and stop within one. */
static int stop_all(pid_t init)
{
	AUTO_FREE char *children = must_format("/proc/%d/task/%d/children", init, init);
	uint64_t start_ms = loop_now_ms();

	if (access(children, R_OK) < 0)
		return -EOPNOTSUPP;
	for (int quiet = 0; quiet < 2;) {
		uint64_t waited_ms = loop_now_ms() - start_ms;
		struct census census = { 0 };

		int r = waited_ms < FREEZER_TIMEOUT_MS ? walk_threads(init, stop_thread, &census)
						       : -ETIMEDOUT;
		if (r < 0)
			return r;
		if (census.running > 0 || (census.asleep > 0 && waited_ms < SLEEPER_WAIT_MS)) {
			quiet = 0;
			poll(NULL, 0, LOOK_INTERVAL_MS);
		} else {
			quiet++;
		}
	}
	return 0;
}

/* It waits for no thread, so a signal that one was about to take is delivered afterwards. */
static _Noreturn void hold(pid_t init, pid_t keeper, int report_fd)
{
	const int fds[] = { -1, report_fd };

	int r = spawn_arrange(fds, ARRAY_SIZE(fds), NULL);
	if (r < 0 || close_range(STDERR_FILENO, ~0U, 0) < 0 ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 || getppid() != keeper)
		_exit(EXIT_FAILURE);
	prctl(PR_SET_NAME, "deskbox-stopper", 0, 0, 0);

	r = stop_all(init);
	if (file_write_all(STDOUT_FILENO, &r, sizeof(r)) < 0)
		_exit(EXIT_FAILURE);
	for (;;)
		pause();
}

int stopper_start(struct process *ret, pid_t init)
{
	struct process stopper;
	pid_t keeper = getpid();
	int ends[2], outcome;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;

	AUTO_CLOSE int report_fd = ends[0];
	pid_t pid = spawn_fork();
	if (pid == 0)
		hold(init, keeper, ends[1]);
	close(ends[1]);

	int r = process_adopt(&stopper, pid);
	if (r < 0)
		return r;
	if (TEMP_FAILURE_RETRY(read(report_fd, &outcome, sizeof(outcome))) != sizeof(outcome))
		outcome = -ECHILD;
	if (outcome < 0)
		process_finish(&stopper);
	else
		*ret = stopper;
	return outcome;
}

static int list_thread(pid_t thread, bool is_leader, void *context)
{
	const struct listing *listing = context;

	if (is_leader)
		listing->visit(thread, listing->context);
	return 0;
}

int stopper_list(pid_t init, void (*visit)(pid_t pid, void *context), void *context)
{
	return walk_threads(init, list_thread, &(struct listing){ visit, context });
}
