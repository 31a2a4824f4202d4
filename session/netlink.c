#include "session/netlink.h"

#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <linux/if.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>

#include "common/own.h"

/* Several times the largest request, or the error that quotes it. */
#define MESSAGE_SIZE 1024

#define CREATE (NLM_F_CREATE | NLM_F_EXCL)

union message {
	struct nlmsghdr header;
	char bytes[MESSAGE_SIZE];
};

/* Starts a request, and returns its zeroed fixed part. */
static void *begin(union message *message, uint16_t type, uint16_t flags, size_t fixed_size)
{
	*message = (union message){ .bytes = { 0 } };
	mnl_nlmsg_put_header(message);
	message->header.nlmsg_type = type;
	message->header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	return mnl_nlmsg_put_extra_header(&message->header, fixed_size);
}

/* The kernel has answered by the time that send returns. */
static int perform(int fd, union message *message)
{
	if (send(fd, message, message->header.nlmsg_len, 0) < 0)
		return -errno;

	ssize_t n = recv(fd, message, sizeof(*message), MSG_DONTWAIT);
	if (n < 0 || mnl_cb_run(message, (size_t)n, 0, 0, NULL, NULL) < 0)
		return -errno;
	return 0;
}

int netlink_add_veth(int fd, struct netlink_link ours, struct netlink_link peer, int peer_netns_fd)
{
	union message message;
	struct nlmsghdr *header = &message.header;
	struct ifinfomsg *link = begin(&message, RTM_NEWLINK, CREATE, sizeof(*link));

	link->ifi_index = ours.index;
	mnl_attr_put_strz(header, IFLA_IFNAME, ours.name);
	mnl_attr_put(header, IFLA_ADDRESS, ETH_ALEN, ours.hardware_address);

	struct nlattr *info = mnl_attr_nest_start(header, IFLA_LINKINFO);
	mnl_attr_put_strz(header, IFLA_INFO_KIND, "veth");

	struct nlattr *data = mnl_attr_nest_start(header, IFLA_INFO_DATA);
	struct nlattr *other = mnl_attr_nest_start(header, VETH_INFO_PEER);
	link = mnl_nlmsg_put_extra_header(header, sizeof(*link));
	link->ifi_index = peer.index;
	mnl_attr_put_strz(header, IFLA_IFNAME, peer.name);
	mnl_attr_put(header, IFLA_ADDRESS, ETH_ALEN, peer.hardware_address);
	mnl_attr_put_u32(header, IFLA_NET_NS_FD, (uint32_t)peer_netns_fd);

	mnl_attr_nest_end(header, other);
	mnl_attr_nest_end(header, data);
	mnl_attr_nest_end(header, info);
	return perform(fd, &message);
}

int netlink_forbid_ipv6_address(int fd, int index)
{
	union message message;
	struct nlmsghdr *header = &message.header;
	struct ifinfomsg *link = begin(&message, RTM_NEWLINK, 0, sizeof(*link));

	link->ifi_index = index;

	struct nlattr *families = mnl_attr_nest_start(header, IFLA_AF_SPEC);
	struct nlattr *ipv6 = mnl_attr_nest_start(header, AF_INET6);
	mnl_attr_put_u8(header, IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE);
	mnl_attr_nest_end(header, ipv6);
	mnl_attr_nest_end(header, families);

	int r = perform(fd, &message);
	return r == -EAFNOSUPPORT ? 0 : r;
}

int netlink_set_up(int fd, int index)
{
	union message message;
	struct ifinfomsg *link = begin(&message, RTM_NEWLINK, 0, sizeof(*link));

	*link = (struct ifinfomsg){ .ifi_index = index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP };
	return perform(fd, &message);
}

int netlink_add_address(int fd, int index, uint32_t address, uint8_t prefix_length)
{
	union message message;
	struct ifaddrmsg *fixed = begin(&message, RTM_NEWADDR, CREATE, sizeof(*fixed));

	*fixed = (struct ifaddrmsg){
		.ifa_family = AF_INET,
		.ifa_prefixlen = prefix_length,
		.ifa_index = (uint32_t)index,
	};
	mnl_attr_put_u32(&message.header, IFA_LOCAL, htonl(address));
	return perform(fd, &message);
}

int netlink_add_neighbour(int fd, int index, uint32_t address, const struct netlink_link *owner)
{
	union message message;
	struct ndmsg *fixed = begin(&message, RTM_NEWNEIGH, CREATE, sizeof(*fixed));

	*fixed = (struct ndmsg){
		.ndm_family = AF_INET,
		.ndm_ifindex = index,
		.ndm_state = NUD_PERMANENT,
	};
	mnl_attr_put_u32(&message.header, NDA_DST, htonl(address));
	mnl_attr_put(&message.header, NDA_LLADDR, ETH_ALEN, owner->hardware_address);
	return perform(fd, &message);
}

static struct rtmsg *begin_route(union message *message, uint32_t network, uint8_t prefix_length)
{
	struct rtmsg *route = begin(message, RTM_NEWROUTE, CREATE, sizeof(*route));

	route->rtm_family = AF_INET;
	route->rtm_dst_len = prefix_length;
	route->rtm_protocol = RTPROT_STATIC;
	mnl_attr_put_u32(&message->header, RTA_DST, htonl(network));
	return route;
}

int netlink_add_route(int fd, uint32_t network, uint8_t prefix_length, uint32_t gateway)
{
	union message message;
	struct rtmsg *route = begin_route(&message, network, prefix_length);

	route->rtm_table = RT_TABLE_MAIN;
	route->rtm_type = RTN_UNICAST;
	mnl_attr_put_u32(&message.header, RTA_GATEWAY, htonl(gateway));
	return perform(fd, &message);
}

int netlink_add_local_route(int fd, int index, uint32_t network, uint8_t prefix_length)
{
	union message message;
	struct rtmsg *route = begin_route(&message, network, prefix_length);

	route->rtm_table = RT_TABLE_LOCAL;
	route->rtm_type = RTN_LOCAL;
	route->rtm_scope = RT_SCOPE_HOST;
	mnl_attr_put_u32(&message.header, RTA_OIF, (uint32_t)index);
	return perform(fd, &message);
}
