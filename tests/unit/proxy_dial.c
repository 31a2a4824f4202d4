#include "tests/unit/unit.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "common/loop.h"
#include "common/own.h"
#include "proxy/dial.h"

#define WAIT_MS 10000

struct scene {
	int listener;
	const char *greeting;
	bool resets;
	int fd;
};

static void on_dialled(int fd, const struct refusal *refusal, void *context)
{
	struct scene *scene = context;

	(void)refusal;
	scene->fd = fd;
	loop_stop();
}

/* Its timer follows the dial's own, so the server is done before the dial looks at its socket. */
static void serve(void *context)
{
	struct scene *scene = context;
	const struct linger linger = { .l_onoff = scene->resets };

	assert_int_equal(poll(&(struct pollfd){ scene->listener, POLLIN, 0 }, 1, WAIT_MS), 1);
	AUTO_CLOSE int fd = accept4(scene->listener, NULL, NULL, SOCK_CLOEXEC);
	assert_true(write(fd, scene->greeting, strlen(scene->greeting)) >= 0);
	assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)), 0);
}

/* Returns what the dial gave, for a server on loopback that says greeting and leaves. */
static int dial_hasty_server(const char *greeting, bool resets)
{
	AUTO_CLOSE int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct scene scene = { listener, greeting, resets, -1 };
	struct mapping mapping = { .host = { "a.test" }, .port = 25 };
	struct dialer dialer = { .routes = { .mappings = &mapping, .mapping_count = 1 } };
	union socket_address place;

	assert_int_equal(address_parse("127.0.0.1", strlen("127.0.0.1"), &mapping.target), 0);
	socklen_t size = address_to_socket(&mapping.target, 0, &place);
	assert_int_equal(bind(listener, &place.any, size) | listen(listener, 1), 0);
	assert_int_equal(getsockname(listener, &place.any, &size), 0);
	mapping.target_port = ntohs(place.ipv4.sin_port);

	struct dial *dial =
		dial_new(&dialer, &mapping.host, mapping.port, DIAL_SERVER, on_dialled, &scene);
	struct timer *timer = timer_new(serve, &scene);
	timer_start(timer, 0);
	loop_run();

	dial_free(dial);
	timer_free(timer);
	loop_run();
	return scene.fd;
}

static void test_an_early_reset_stays_behind_the_greeting(void **state)
{
	AUTO_CLOSE int fd = dial_hasty_server("cut", true);
	char text[8];

	(void)state;
	assert_int_equal(read(fd, text, sizeof(text)), strlen("cut"));
	assert_int_equal(read(fd, text, sizeof(text)), -1);
	assert_int_equal(errno, ECONNRESET);
}

static void test_an_early_reset_with_no_greeting_fails_the_dial(void **state)
{
	(void)state;
	assert_int_equal(dial_hasty_server("", true), -1);
}

static void test_an_early_end_is_an_end(void **state)
{
	AUTO_CLOSE int fd = dial_hasty_server("", false);
	char text[8];

	(void)state;
	assert_int_equal(read(fd, text, sizeof(text)), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_early_reset_stays_behind_the_greeting),
		cmocka_unit_test(test_an_early_reset_with_no_greeting_fails_the_dial),
		cmocka_unit_test(test_an_early_end_is_an_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
