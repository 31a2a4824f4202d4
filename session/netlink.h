/* The few changes to links, addresses and routes that a session's network needs. */
#pragma once

#include <linux/if_ether.h>
#include <stdint.h>

/* fd is a NETLINK_ROUTE socket, and acts on the namespace that it was made in. */

struct netlink_link {
	const char *name;
	int index;
	uint8_t hardware_address[ETH_ALEN];
};

/* Makes a veth pair with one end here and the other in the namespace peer_netns_fd. */
int netlink_add_veth(int fd, struct netlink_link ours, struct netlink_link peer, int peer_netns_fd);

/* Keeps a link that is down from giving itself an IPv6 address. */
int netlink_forbid_ipv6_address(int fd, int index);

int netlink_set_up(int fd, int index);

/* Addresses are IPv4, in the host's byte order. */
int netlink_add_address(int fd, int index, uint32_t address, uint8_t prefix_length);
int netlink_add_route(int fd, uint32_t network, uint8_t prefix_length, uint32_t gateway);

/* Makes a whole network this namespace's own addresses. */
int netlink_add_local_route(int fd, int index, uint32_t network, uint8_t prefix_length);

/* For good: on the link `index`, that address belongs to `owner`. */
int netlink_add_neighbour(int fd, int index, uint32_t address, const struct netlink_link *owner);
