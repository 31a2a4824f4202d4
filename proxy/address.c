#include "proxy/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "common/own.h"
#include "common/text.h"

#define MAPPED_BITS 96
#define MAPPED_SIZE (MAPPED_BITS / 8)

/* clang-format off */
#define IPV4(a, b, c, d, bits) { { { [10] = 0xff, 0xff, a, b, c, d } }, MAPPED_BITS + (bits) }
#define IPV6(a, b, bits) { { { (a) >> 8, (a) & 0xff, (b) >> 8, (b) & 0xff } }, bits }
/* clang-format on */

static const struct range all_ipv4 = IPV4(0, 0, 0, 0, 0);
static const struct range global_ipv6 = IPV6(0x2000, 0, 3);

/* A transition address carries an IPv4 address, which may be private, past a check of IPv6. */
static const struct {
	struct range range;
	const char *what;
} special_ranges[] = {
	{ IPV4(0, 0, 0, 0, 8), "a reserved address" },
	{ IPV4(10, 0, 0, 0, 8), "a private address" },
	{ IPV4(100, 64, 0, 0, 10), "a private address" },
	{ IPV4(127, 0, 0, 0, 8), "a loopback address" },
	{ IPV4(168, 63, 129, 16, 32), "a cloud's internal address" }, /* Azure's host agent. */
	{ IPV4(169, 254, 0, 0, 16), "a link-local address" },
	{ IPV4(172, 16, 0, 0, 12), "a private address" },
	{ IPV4(192, 0, 0, 0, 24), "a reserved address" },
	{ IPV4(192, 0, 2, 0, 24), "a documentation address" },
	{ IPV4(192, 88, 99, 0, 24), "a transition address" }, /* 6to4 relays. */
	{ IPV4(192, 168, 0, 0, 16), "a private address" },
	{ IPV4(198, 18, 0, 0, 15), "a reserved address" },
	{ IPV4(198, 51, 100, 0, 24), "a documentation address" },
	{ IPV4(203, 0, 113, 0, 24), "a documentation address" },
	{ IPV4(224, 0, 0, 0, 4), "a multicast address" },
	{ IPV4(240, 0, 0, 0, 4), "a reserved address" },
	{ { { { [15] = 1 } }, 128 }, "a loopback address" },
	{ IPV6(0x64, 0xff9b, 32), "a transition address" }, /* NAT64. */
	{ IPV6(0x2001, 0, 32), "a transition address" },    /* Teredo. */
	{ IPV6(0x2001, 0, 23), "a reserved address" },
	{ IPV6(0x2001, 0xdb8, 32), "a documentation address" },
	{ IPV6(0x2002, 0, 16), "a transition address" }, /* 6to4. */
	{ IPV6(0x3fff, 0, 20), "a documentation address" },
	{ IPV6(0xfc00, 0, 7), "a private address" },
	{ IPV6(0xfe80, 0, 10), "a link-local address" },
	{ IPV6(0xff00, 0, 8), "a multicast address" },
};

int address_parse(const char *text, size_t size, struct address *ret)
{
	struct address address = all_ipv4.base;
	char terminated[INET6_ADDRSTRLEN] = "";

	if (size >= sizeof(terminated) || memchr(text, '\0', size))
		return -EINVAL;
	memcpy(terminated, text, size);
	if (inet_pton(AF_INET, terminated, address.bytes + MAPPED_SIZE) != 1 &&
	    inet_pton(AF_INET6, terminated, address.bytes) != 1)
		return -EINVAL;

	*ret = address;
	return 0;
}

int address_parse_in_authority(const char *text, size_t size, struct address *ret)
{
	if (size >= 2 && text[0] == '[' && text[size - 1] == ']')
		return address_parse(text + 1, size - 2, ret);
	return memchr(text, ':', size) ? -EINVAL : address_parse(text, size, ret);
}

static bool address_is_ipv4(const struct address *address)
{
	return memcmp(address->bytes, all_ipv4.base.bytes, MAPPED_SIZE) == 0;
}

int address_from_socket(const struct sockaddr *socket_address, struct address *ret)
{
	if (socket_address->sa_family == AF_INET) {
		const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)socket_address;
		*ret = all_ipv4.base;
		memcpy(ret->bytes + MAPPED_SIZE, &ipv4->sin_addr, sizeof(ipv4->sin_addr));
		return 0;
	}
	if (socket_address->sa_family == AF_INET6) {
		const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)socket_address;
		memcpy(ret->bytes, &ipv6->sin6_addr, sizeof(ipv6->sin6_addr));
		return 0;
	}
	return -EAFNOSUPPORT;
}

socklen_t address_to_socket(const struct address *address, uint16_t port, union socket_address *ret)
{
	if (address_is_ipv4(address)) {
		ret->ipv4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
		memcpy(&ret->ipv4.sin_addr, address->bytes + MAPPED_SIZE, sizeof(struct in_addr));
		return sizeof(ret->ipv4);
	}
	ret->ipv6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
	memcpy(&ret->ipv6.sin6_addr, address->bytes, sizeof(struct in6_addr));
	return sizeof(ret->ipv6);
}

void address_list_add(struct address_list *list, const struct address *address)
{
	if (list->count < ADDRESS_LIST_MAX)
		list->items[list->count++] = *address;
}

int range_parse(const char *text, struct range *ret)
{
	size_t size = strcspn(text, "/");
	long long width = memchr(text, ':', size) ? 128 : 32;
	long long bits = width;
	struct address base;

	if (address_parse(text, size, &base) < 0 ||
	    (text[size] && text_parse_integer(text + size + 1, 0, width, &bits) < 0))
		return -EINVAL;

	bits += 128 - width;
	if (address_is_ipv4(&base) && bits < MAPPED_BITS)
		return -EINVAL;

	*ret = (struct range){ base, (unsigned int)bits };
	return 0;
}

bool range_contains(const struct range *range, const struct address *address)
{
	size_t whole = range->bits / 8;
	unsigned int rest = range->bits % 8;

	if (address_is_ipv4(&range->base) != address_is_ipv4(address) ||
	    memcmp(range->base.bytes, address->bytes, whole) != 0)
		return false;
	return rest == 0 || (range->base.bytes[whole] ^ address->bytes[whole]) >> (8 - rest) == 0;
}

int range_set_add(struct range_set *set, const struct range *range)
{
	struct range *items = reallocarray(set->items, set->count + 1, sizeof(*items));

	if (!items)
		return -ENOMEM;
	items[set->count++] = *range;
	set->items = items;
	return 0;
}

void range_set_finish(struct range_set *set)
{
	free(set->items);
	*set = (struct range_set){ 0 };
}

static bool range_set_contains(const struct range_set *set, const struct address *address)
{
	for (size_t i = 0; i < set->count; i++)
		if (range_contains(&set->items[i], address))
			return true;
	return false;
}

const char *address_objection(const struct address *address, const struct range_set *own,
			      const struct range_set *excepted)
{
	if (range_set_contains(excepted, address))
		return NULL;

	for (size_t i = 0; i < ARRAY_SIZE(special_ranges); i++)
		if (range_contains(&special_ranges[i].range, address))
			return special_ranges[i].what;
	if (!address_is_ipv4(address) && !range_contains(&global_ipv6, address))
		return "a reserved address";
	return range_set_contains(own, address) ? "an address of this machine" : NULL;
}
