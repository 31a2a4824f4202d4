#include "session/network.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <pthread.h>
#include <sched.h>
#include <sys/random.h>

#include "common/file.h"
#include "common/own.h"
#include "session/netlink.h"

#define ADDRESS(a, b, c, d) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))

#define GATEWAY_ADDRESS ADDRESS(198, 18, 0, 1)
#define SESSION_ADDRESS ADDRESS(198, 18, 0, 2)
#define LINK_PREFIX_LENGTH 30

/*
 * The addresses that stand for names are 198.18.0.0/15 less its first /24. That is one network of
 * each of these lengths, and each starts at its own size from the base.
 */
#define NAMES_BASE ADDRESS(198, 18, 0, 0)
#define NAMES_PREFIX_SHORTEST 16
#define NAMES_PREFIX_LONGEST 24

#define LOOPBACK_INDEX 1
#define LISTEN_BACKLOG 1024

/*
 * With equal indexes the kernel may take a second to notice that the link is up. The low ones may
 * be taken: each tunnel module that is loaded puts a link, such as sit0, into every new namespace.
 */
#define SESSION_INDEX 100
#define GATEWAY_INDEX 101

/* The first byte of a hardware address that is no group's, and no maker's. */
#define LOCALLY_ADMINISTERED 0x02

struct listener {
	int type;
	uint16_t port;
	int fd;
};

struct network {
	int gateway_fd;
	struct listener listeners[NETWORK_LISTENERS_MAX];
	size_t listener_count;
};

/* A socket to be made in a namespace, or with netns_fd at -1 a new namespace. */
struct errand {
	int netns_fd;
	int family;
	int type;
	int result;
};

/*
 * A program learns that UDP goes nowhere from the gateway's ICMP errors. By default the kernel
 * sends six in a row and then one a second, and the programs that get none wait for a timeout.
 */
static void refuse_every_datagram(void)
{
	/* Where /proc/sys is read-only they do wait, which is no reason to have no session. */
	file_set(AT_FDCWD, "/proc/sys/net/ipv4/icmp_ratemask", "0");
}

static void *run_errand(void *context)
{
	struct errand *errand = context;
	int fd = -1;

	if (errand->netns_fd < 0 && unshare(CLONE_NEWNET) == 0) {
		refuse_every_datagram();
		fd = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	}
	if (errand->netns_fd >= 0 && setns(errand->netns_fd, CLONE_NEWNET) == 0)
		fd = socket(errand->family, errand->type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	errand->result = fd < 0 ? -errno : fd;
	return NULL;
}

/* In a thread, because an ordinary user who leaves the host's network cannot come back. */
static int send_on_errand(struct errand errand)
{
	pthread_t thread;

	int r = pthread_create(&thread, NULL, run_errand, &errand);
	if (r != 0)
		return -r;
	pthread_join(thread, NULL);
	return errand.result;
}

static int socket_in(int netns_fd, int family, int type)
{
	return send_on_errand((struct errand){ netns_fd, family, type, 0 });
}

/* An IPv6 address would arrive a second late, and Chromium drops its connections at any change. */
static int bring_up(int fd, int index, uint32_t address)
{
	int r = netlink_set_up(fd, LOOPBACK_INDEX);
	if (r == 0)
		r = netlink_forbid_ipv6_address(fd, index);
	if (r == 0)
		r = netlink_add_address(fd, index, address, LINK_PREFIX_LENGTH);
	return r < 0 ? r : netlink_set_up(fd, index);
}

/* There is no default route, so that any other address fails at once. */
static int route_names(int session, int gateway)
{
	int r = 0;

	for (uint8_t bits = NAMES_PREFIX_SHORTEST; bits <= NAMES_PREFIX_LONGEST && r == 0; bits++) {
		uint32_t first = NAMES_BASE + (1U << (32 - bits));

		r = netlink_add_local_route(gateway, LOOPBACK_INDEX, first, bits);
		if (r == 0)
			r = netlink_add_route(session, first, bits, GATEWAY_ADDRESS);
	}
	return r;
}

static struct netlink_link make_link(const char *name, int index)
{
	struct netlink_link link = { name, index, { LOCALLY_ADMINISTERED } };

	/* Any address works, so a failure does not matter. */
	(void)!getrandom(link.hardware_address + 1, ETH_ALEN - 1, GRND_NONBLOCK);
	return link;
}

static int connect_namespaces(int session_netns_fd, int gateway_netns_fd, struct fault *fault)
{
	const struct netlink_link session_link = make_link("eth0", SESSION_INDEX);
	const struct netlink_link gateway_link = make_link("gateway", GATEWAY_INDEX);
	AUTO_CLOSE int session = socket_in(session_netns_fd, AF_NETLINK, SOCK_RAW);
	AUTO_CLOSE int gateway = socket_in(gateway_netns_fd, AF_NETLINK, SOCK_RAW);
	if (session < 0 || gateway < 0)
		return fault_errno(fault, session < 0 ? session : gateway,
				   "Cannot reach into the session's network");

	int r = netlink_add_veth(gateway, gateway_link, session_link, session_netns_fd);
	if (r < 0)
		return fault_errno(fault, r, "Cannot make the session's veth pair");

	r = bring_up(gateway, gateway_link.index, GATEWAY_ADDRESS);
	if (r == 0)
		r = bring_up(session, session_link.index, SESSION_ADDRESS);
	if (r == 0)
		r = route_names(session, gateway);

	/*
	 * What ARP learns goes into one table for all namespaces, by default of 1,024 entries. Some
	 * 500 sessions would fill it, for the host too. Permanent entries do not count.
	 */
	if (r == 0)
		r = netlink_add_neighbour(session, SESSION_INDEX, GATEWAY_ADDRESS, &gateway_link);
	if (r == 0)
		r = netlink_add_neighbour(gateway, GATEWAY_INDEX, SESSION_ADDRESS, &session_link);
	return r < 0 ? fault_errno(fault, r, "Cannot configure the session's network") : 0;
}

int network_new(struct network **ret, int session_netns_fd, struct fault *fault)
{
	AUTO_CLOSE int gateway_fd = send_on_errand((struct errand){ .netns_fd = -1 });
	if (gateway_fd < 0)
		return fault_errno(fault, gateway_fd, "Cannot make the gateway's namespace");

	int r = connect_namespaces(session_netns_fd, gateway_fd, fault);
	if (r < 0)
		return r;

	*ret = must_alloc(sizeof(**ret));
	(*ret)->gateway_fd = take_fd(&gateway_fd);
	return 0;
}

void network_free(struct network *network)
{
	if (!network)
		return;
	for (size_t i = 0; i < network->listener_count; i++)
		close(network->listeners[i].fd);
	close(network->gateway_fd);
	free(network);
}

int network_listen(struct network *network, int type, uint16_t port)
{
	const struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htons(port) };

	for (size_t i = 0; i < network->listener_count; i++)
		if (network->listeners[i].type == type && network->listeners[i].port == port)
			return network->listeners[i].fd;
	if (network->listener_count == NETWORK_LISTENERS_MAX)
		return -EMFILE;

	AUTO_CLOSE int fd = socket_in(network->gateway_fd, AF_INET, type);
	if (fd < 0)
		return fd;
	if (bind(fd, (const struct sockaddr *)&any, sizeof(any)) < 0 ||
	    (type == SOCK_STREAM && listen(fd, LISTEN_BACKLOG) < 0))
		return -errno;

	network->listeners[network->listener_count++] = (struct listener){ type, port, fd };
	return take_fd(&fd);
}
