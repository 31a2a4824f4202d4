#include "tests/unit/unit.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <sys/socket.h>

#include "common/own.h"
#include "session/netlink.h"
#include "session/network.h"

/* A veth pair stands in for the links that a tunnel module puts into every new namespace. */
static void a_namespace_may_have_links_already(void **state)
{
	const struct netlink_link first = { "tunl0", 2, { 2, 1 } };
	const struct netlink_link second = { "sit0", 3, { 2, 2 } };
	struct network *network = NULL;
	struct fault fault;

	(void)state;
	assert_int_equal(unshare(CLONE_NEWUSER | CLONE_NEWNET), 0);

	AUTO_CLOSE int netns_fd = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, 0);
	assert_int_equal(netlink_add_veth(fd, first, second, netns_fd), 0);

	if (network_new(&network, netns_fd, &fault) < 0)
		fail_msg("%s", fault.message);
	network_free(network);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_namespace_may_have_links_already),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
