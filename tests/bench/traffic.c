/*
 * A server and a client that cost less than the proxy between them. A client sends one request and
 * drops what comes back unread; the server answers with bytes that it never copies.
 *
 *   traffic serve|keep HEAD SIZE
 *	Answers HEAD and SIZE zeroes, and closes or keeps the connection. Prints its port.
 *   traffic fetch|hold HOST PORT CONNECT REQUEST SIZE COUNT
 *	Makes COUNT connections, each of which must bring SIZE bytes, and prints the seconds. hold
 *	then keeps them open for good. CONNECT, if not empty, is first sent to a proxy.
 *
 * HEAD, CONNECT and REQUEST are in hex.
 */
#include <err.h>
#include <netdb.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

#define THREADS 8
#define MESSAGE_MAX 4096
#define BLOCK_SIZE (1L << 20)
#define TLS_HANDSHAKE 22
#define SERVER_ARGUMENTS 4
#define CLIENT_ARGUMENTS 8

struct message {
	char bytes[MESSAGE_MAX];
	size_t size;
};

static struct {
	bool keeps_open;
	struct message message;
	long size;

	int listener;
	int zeroes;

	struct addrinfo *target;
	struct message connect;
	atomic_long remaining;
} job;

static void read_hex(const char *hex, struct message *message)
{
	for (; hex[0] && hex[1] && message->size < MESSAGE_MAX; hex += 2)
		message->bytes[message->size++] =
			(char)strtol((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
}

static bool say(int fd, const struct message *message, int flags)
{
	return send(fd, message->bytes, message->size, flags) == (ssize_t)message->size;
}

/* An HTTP head, which may come in pieces, or a ClientHello, which these clients send whole. */
static bool hear(int fd)
{
	char bytes[MESSAGE_MAX];
	size_t size = 0;

	do {
		ssize_t more = recv(fd, bytes + size, sizeof(bytes) - size, 0);
		if (more <= 0)
			return false;
		size += (size_t)more;
	} while (bytes[0] != TLS_HANDSHAKE && !memmem(bytes, size, "\r\n\r\n", strlen("\r\n\r\n")));
	return true;
}

static void answer(int fd)
{
	if (!hear(fd) || !say(fd, &job.message, job.size > 0 ? MSG_MORE : 0))
		return;
	for (long left = job.size, sent = 1; left > 0 && sent > 0; left -= sent)
		sent = sendfile(fd, job.zeroes, &(off_t){ 0 },
				(size_t)(left < BLOCK_SIZE ? left : BLOCK_SIZE));
}

static void *run_server(void *unused)
{
	for (int fd; (fd = accept4(job.listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
		answer(fd);
		if (!job.keeps_open)
			close(fd);
	}
	warn("accept");
	return unused;
}

static void fetch(int fd)
{
	static char unread[BLOCK_SIZE];
	long total = 0;

	if (connect(fd, job.target->ai_addr, job.target->ai_addrlen) < 0)
		err(EXIT_FAILURE, "connect");
	if (job.connect.size > 0 && !(say(fd, &job.connect, 0) && hear(fd)))
		errx(EXIT_FAILURE, "the proxy made no tunnel");
	if (!say(fd, &job.message, 0))
		err(EXIT_FAILURE, "send");

	for (long more = 1; more > 0 && !(job.keeps_open && total >= job.size); total += more)
		if ((more = recv(fd, unread, sizeof(unread), MSG_TRUNC)) < 0)
			err(EXIT_FAILURE, "recv");
	if (total < job.size)
		errx(EXIT_FAILURE, "%ld bytes came, and not %ld", total, job.size);
}

static void *run_client(void *unused)
{
	while (job.remaining-- > 0) {
		int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

		fetch(fd);
		if (!job.keeps_open)
			close(fd);
	}
	return unused;
}

static void in_threads(void *(*run)(void *))
{
	pthread_t threads[THREADS];

	for (size_t i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, run, NULL) != 0)
			errx(EXIT_FAILURE, "cannot start a thread");
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void serve(char **arguments)
{
	struct sockaddr_in place = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };

	read_hex(arguments[0], &job.message);
	job.size = strtol(arguments[1], NULL, 10);
	job.zeroes = memfd_create("zeroes", MFD_CLOEXEC);
	job.listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (ftruncate(job.zeroes, BLOCK_SIZE) < 0 ||
	    bind(job.listener, (struct sockaddr *)&place, sizeof(place)) < 0 ||
	    listen(job.listener, SOMAXCONN) < 0 ||
	    getsockname(job.listener, (struct sockaddr *)&place, &(socklen_t){ sizeof(place) }) < 0)
		err(EXIT_FAILURE, "cannot listen");

	printf("%u\n", ntohs(place.sin_port));
	in_threads(run_server);
}

static double now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void call(char **arguments)
{
	const struct addrinfo hints = { .ai_family = AF_INET, .ai_socktype = SOCK_STREAM };

	if (getaddrinfo(arguments[0], arguments[1], &hints, &job.target) != 0)
		errx(EXIT_FAILURE, "cannot resolve %s", arguments[0]);
	read_hex(arguments[2], &job.connect);
	read_hex(arguments[3], &job.message);
	job.size = strtol(arguments[4], NULL, 10);
	job.remaining = strtol(arguments[5], NULL, 10);

	double start_s = now_s();
	in_threads(run_client);
	printf("%f\n", now_s() - start_s);
	if (job.keeps_open)
		pause();
}

int main(int argc, char **argv)
{
	struct rlimit files;

	if (argc != SERVER_ARGUMENTS && argc != CLIENT_ARGUMENTS)
		errx(EXIT_FAILURE, "bench_egress.py runs this program");
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	signal(SIGPIPE, SIG_IGN);
	setvbuf(stdout, NULL, _IOLBF, 0);

	job.keeps_open = strcmp(argv[1], "keep") == 0 || strcmp(argv[1], "hold") == 0;
	if (argc == SERVER_ARGUMENTS)
		serve(argv + 2);
	else
		call(argv + 2);
	return EXIT_SUCCESS;
}
