#include "session/scribe.h"

#include <endian.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "common/file.h"
#include "common/own.h"
#include "common/recording.h"
#include "common/spawn.h"
#include "common/syscalls.h"
#include "common/unix.h"
#include "common/worker.h"

enum {
	FD_KEEPER = 3,
	FD_EVENTS,
	FD_FRAMES,
	FD_COUNT
};

/* Set aside for the last line, both of the limit and on the disk. */
#define LAST_LINE_MAX KIB
#define READ_SIZE (256 * KIB)

static const struct syscall_rule rules[] = {
	/* The keeper's socket and the display's. */
	SYSCALL_ALLOW(close),
	SYSCALL_ALLOW(poll),
	SYSCALL_ALLOW(ppoll),
	SYSCALL_ALLOW(read),
	SYSCALL_ALLOW(recvmsg),
	SYSCALL_ALLOW(sendto, ARGUMENT_IS(0, FD_KEEPER)),
	SYSCALL_ALLOW(shutdown),

	/* Its two files, and not the operator's log on standard error. */
	SYSCALL_ALLOW(fallocate, ARGUMENT_IS(0, FD_EVENTS)),
	SYSCALL_ALLOW(ftruncate, ARGUMENT_IS(0, FD_EVENTS)),
	SYSCALL_ALLOW(ftruncate, ARGUMENT_IS(0, FD_FRAMES)),
};

struct scribe {
	uint64_t limit;
	uint64_t events_size;
	uint64_t frames_size;
	bool has_stopped;

	int display_fd;
	struct buffer input; /* What has come of the next record. */
};

/* A write that fails is taken back, so that the file ends with a whole line or record. */
static int append(int fd, uint64_t *file_size, const void *data, size_t size)
{
	int r = file_write_all(fd, data, size);
	if (r < 0)
		(void)!ftruncate(fd, (off_t)*file_size);
	else
		*file_size += size;
	return r;
}

static int check_limit(const struct scribe *scribe, size_t more)
{
	uint64_t size = scribe->events_size + scribe->frames_size + more + LAST_LINE_MAX;

	return size > scribe->limit ? -EFBIG : 0;
}

/* Not every file system can. There, a full disk may leave no room to say so. */
static int reserve_for_events(const struct scribe *scribe, size_t more)
{
	if (fallocate(FD_EVENTS, FALLOC_FL_KEEP_SIZE, (off_t)scribe->events_size,
		      (off_t)(more + LAST_LINE_MAX)) < 0 &&
	    (errno == ENOSPC || errno == EDQUOT))
		return -errno;
	return 0;
}

static void drop_display(struct scribe *scribe)
{
	/* Closing is not enough, since the keeper holds this end too. */
	if (scribe->display_fd >= 0)
		shutdown(scribe->display_fd, SHUT_RDWR);
	close_fd(&scribe->display_fd);
	buffer_finish(&scribe->input);
}

static void stop_on_error(struct scribe *scribe, int error)
{
	if (error == 0 || scribe->has_stopped)
		return;
	scribe->has_stopped = true;
	drop_display(scribe);
	send(FD_KEEPER, &error, sizeof(error), MSG_NOSIGNAL);
}

/* Of a record, only the length is looked at. */
static int append_whole_records(struct scribe *scribe)
{
	struct buffer *input = &scribe->input;
	uint32_t length;

	while (input->size >= sizeof(length)) {
		memcpy(&length, input->data, sizeof(length));

		size_t size = sizeof(length) + be32toh(length);
		if (be32toh(length) > RECORDING_LENGTH_MAX || size <= sizeof(struct recording_head))
			return -EBADMSG;
		if (input->size < size)
			break;

		int r = check_limit(scribe, size)
				?: append(FD_FRAMES, &scribe->frames_size, input->data, size);
		if (r < 0)
			return r;
		buffer_consume(input, size);
	}
	return 0;
}

/* A record that the display's end has cut off is never written. */
static int read_display(struct scribe *scribe)
{
	struct buffer *input = &scribe->input;

	int r = buffer_reserve(input, READ_SIZE);
	if (r < 0)
		return r;

	ssize_t n = read(scribe->display_fd, input->data + input->size, READ_SIZE);
	if (n <= 0) {
		drop_display(scribe);
		return 0;
	}
	input->size += (size_t)n;
	return append_whole_records(scribe);
}

/* Writes what the display has sent so far, and takes no more. */
static void finish_display(struct scribe *scribe)
{
	if (scribe->display_fd >= 0)
		shutdown(scribe->display_fd, SHUT_RDWR);
	while (scribe->display_fd >= 0)
		stop_on_error(scribe, read_display(scribe));
}

static int append_event(struct scribe *scribe, const char *line, size_t size)
{
	return check_limit(scribe, size)
		       ?: reserve_for_events(scribe, size)
		       ?: append(FD_EVENTS, &scribe->events_size, line, size);
}

/* Returns whether there will be more. */
static bool obey_keeper(struct scribe *scribe)
{
	char message[SCRIBE_MESSAGE_MAX];
	AUTO_CLOSE int fd = -1;

	ssize_t n = unix_receive(FD_KEEPER, message, sizeof(message), &fd);
	if (n <= 0 || message[0] != SCRIBE_EVENT)
		finish_display(scribe);
	if (n <= 0)
		return false;

	if (message[0] == SCRIBE_LAST) {
		(void)append(FD_EVENTS, &scribe->events_size, message + 1, (size_t)n - 1);
		return false;
	}
	if (scribe->has_stopped)
		return true;
	if (message[0] == SCRIBE_FRAMES)
		scribe->display_fd = take_fd(&fd);
	else
		stop_on_error(scribe, append_event(scribe, message + 1, (size_t)n - 1));
	return true;
}

static void serve(struct scribe *scribe)
{
	for (;;) {
		struct pollfd fds[] = { { FD_KEEPER, POLLIN, 0 },
					{ scribe->display_fd, POLLIN, 0 } };

		if (poll(fds, ARRAY_SIZE(fds), -1) < 0 && errno != EINTR)
			return;
		if (fds[1].revents)
			stop_on_error(scribe, read_display(scribe));
		if (fds[0].revents && !obey_keeper(scribe))
			return;
	}
}

/* It must hold none of the keeper's sockets and leases, which would outlast the keeper here. */
static int run(const struct scribe_spec *spec, int keeper_fd)
{
	struct scribe scribe = { .limit = spec->limit, .display_fd = -1 };
	const int fds[FD_COUNT] = {
		[STDIN_FILENO] = -1,
		[STDOUT_FILENO] = -1,
		[STDERR_FILENO] = STDERR_FILENO,
		[FD_KEEPER] = keeper_fd,
		[FD_EVENTS] = spec->events_fd,
		[FD_FRAMES] = spec->frames_fd,
	};

	if (spawn_arrange(fds, FD_COUNT, NULL) < 0 || close_range(FD_COUNT, ~0U, 0) < 0)
		return EXIT_FAILURE;
	prctl(PR_SET_NAME, "deskbox-scribe", 0, 0, 0);
	signal(SIGXFSZ, SIG_IGN);
	/* systemd sends this to the keeper too, whose last event has yet to be written. */
	signal(SIGTERM, SIG_IGN);
	if (setsid() < 0 || identity_become_worker(spec->identity) < 0 ||
	    worker_confine(false) < 0 ||
	    syscalls_restrict(SYSCALLS_NO_FILES, rules, ARRAY_SIZE(rules)) < 0)
		return EXIT_FAILURE;

	stop_on_error(&scribe, reserve_for_events(&scribe, 0));
	serve(&scribe);
	return EXIT_SUCCESS;
}

int scribe_start(const struct scribe_spec *spec, struct process *ret)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;

	AUTO_CLOSE int ours = pair[0];
	AUTO_CLOSE int theirs = pair[1];
	pid_t pid = spawn_fork();
	if (pid == 0)
		_exit(run(spec, theirs));
	return process_adopt(ret, pid) ?: take_fd(&ours);
}
