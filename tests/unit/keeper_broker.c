#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "common/file.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/unix.h"
#include "session/broker.h"
#include "session/session.h"
#include "session/tree.h"

static struct session session;
static const char *outcome;

static void on_answer(struct peer_answer *answer, void *context)
{
	(void)context;
	outcome = answer->fault	    ? fault_kind_name(answer->fault->kind)
		  : answer->fd >= 0 ? "a descriptor"
				    : "a result";
	loop_stop();
}

static const char *ask(const struct peer_method *methods, const char *method, json_t *params)
{
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);

	struct peer *keeper =
		peer_new(pair[0], &(struct peer_options){ "worker", methods, .context = &session });
	struct peer *worker =
		peer_new(pair[1], &(struct peer_options){ "keeper", .accepts_fds = true });
	peer_ask(worker, &(struct peer_request){ method, params, .on_answer = on_answer });
	loop_run();
	peer_free(worker);
	peer_free(keeper);
	return outcome;
}

static void x_is_reached_only_by_a_path_without_links(void **state)
{
	char path[] = "/tmp/deskbox-unit-XXXXXX";

	(void)state;
	assert_non_null(mkdtemp(path));

	AUTO_CLOSE int root = tree_open(AT_FDCWD, path);
	session.sandbox.rootfs.tree_fd = root;
	assert_int_equal(file_make_directories(root, "tmp/.X11-unix", 0755), 0);
	assert_string_equal(ask(broker_display_methods, "x.connect", NULL), "not_found");

	AUTO_CLOSE int server = unix_listen(root, "tmp/.X11-unix/X0");
	assert_string_equal(ask(broker_display_methods, "x.connect", NULL), "a descriptor");

	assert_int_equal(renameat(root, "tmp/.X11-unix", root, "tmp/moved"), 0);
	assert_int_equal(symlinkat("moved", root, "tmp/.X11-unix"), 0);
	assert_string_equal(ask(broker_display_methods, "x.connect", NULL), "not_found");
	assert_int_equal(tree_remove(AT_FDCWD, path), 0);
}

static void a_worker_gets_only_what_is_its_own(void **state)
{
	const struct peer_method *proxy = broker_proxy_methods;

	(void)state;
	assert_string_equal(ask(proxy, "x.connect", NULL), "unknown_method");
	assert_string_equal(ask(broker_display_methods, "resolver.read", NULL), "unknown_method");
	assert_string_equal(ask(proxy, "resolver.read", json_pack("{ss}", "file", "hosts")),
			    "a result");
	assert_string_equal(ask(proxy, "resolver.read", json_pack("{ss}", "file", "hostname")),
			    "invalid_params");
	assert_string_equal(ask(proxy, "keeper.raise", NULL), "unknown_method");
	assert_string_equal(ask(proxy, "egress.ask", json_pack("{si}", "port", 80)),
			    "invalid_params");
	assert_string_equal(ask(proxy, "gateway.listen",
				json_pack("{ss si}", "protocol", "tcp", "port", 65536)),
			    "invalid_params");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x_is_reached_only_by_a_path_without_links),
		cmocka_unit_test(a_worker_gets_only_what_is_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
