#include "proxy/dns.h"

#include <arpa/nameser.h>
#include <errno.h>
#include <string.h>

#include "proxy/cursor.h"

#define FLAG_RESPONSE 0x8000U
#define FLAG_OPCODE 0x7800U
#define FLAG_RECURSION_DESIRED 0x0100U
#define FLAG_RECURSION_AVAILABLE 0x0080U

/* A compressed name that points at the question's. */
#define NAME_OF_QUESTION (0xc000U | NS_HFIXEDSZ)

struct question {
	struct cursor wire; /* To be repeated as it came: resolvers compare even its case. */
	struct host host;
	bool is_host; /* DNS also has names, such as _service.example.com, that no host has. */
	bool wants_ipv4;
};

static int parse_question(struct cursor cursor, struct question *ret)
{
	const uint8_t *start = cursor.data;
	char name[NS_MAXCDNAME];
	size_t size = 0;
	bool has_inner_dot = false;

	for (struct cursor label; (label = cursor_vector(&cursor, 1)).size > 0;) {
		/* This refuses compression too, which has no use in a message's first name. */
		if (label.size > HOST_LABEL_MAX || size + label.size + 1 >= sizeof(name))
			return -EBADMSG;
		if (memchr(label.data, '.', label.size))
			has_inner_dot = true;
		memcpy(name + size, label.data, label.size);
		size += label.size;
		name[size++] = '.';
	}

	uint32_t type = cursor_number(&cursor, 2);
	uint32_t class = cursor_number(&cursor, 2);
	if (cursor.overrun)
		return -EBADMSG;

	ret->wire = (struct cursor){ .data = start, .size = (size_t)(cursor.data - start) };
	ret->is_host = !has_inner_dot && host_parse(name, size, &ret->host) == 0;
	ret->wants_ipv4 = type == ns_t_a && class == ns_c_in;
	return 0;
}

static uint8_t *put_number(uint8_t *out, uint32_t number, size_t width)
{
	while (width-- > 0)
		*out++ = (uint8_t)(number >> 8 * width);
	return out;
}

static uint8_t *put_address_record(uint8_t *out, uint32_t address)
{
	out = put_number(out, NAME_OF_QUESTION, 2);
	out = put_number(out, ns_t_a, 2);
	out = put_number(out, ns_c_in, 2);
	out = put_number(out, NAMES_TTL_S, 4);
	out = put_number(out, NS_INADDRSZ, 2);
	return put_number(out, address, NS_INADDRSZ);
}

/* Every type but A gets an empty answer: a session has no IPv6, and must not learn of HTTP/3. */
static ns_rcode look_up(struct names *names, uint64_t now_ms, const struct question *question,
			uint32_t *ret_address)
{
	if (!question->wants_ipv4)
		return ns_r_noerror;
	if (!question->is_host)
		return ns_r_nxdomain;
	if (names_assign(names, &question->host, now_ms, ret_address) < 0)
		return ns_r_servfail;
	return ns_r_noerror;
}

size_t dns_answer(struct names *names, uint64_t now_ms, const uint8_t *query, size_t size,
		  uint8_t ret_answer[DNS_MESSAGE_MAX])
{
	struct cursor cursor = { .data = query, .size = size };
	struct cursor header = cursor_take(&cursor, NS_HFIXEDSZ);
	uint32_t id = cursor_number(&header, 2);
	uint32_t flags = cursor_number(&header, 2);
	uint32_t question_count = cursor_number(&header, 2);
	struct question question = { .wire.data = query };
	uint32_t address = 0;
	ns_rcode code;

	if (header.overrun || (flags & FLAG_RESPONSE))
		return 0;
	if (flags & FLAG_OPCODE)
		code = ns_r_notimpl;
	else if (question_count != 1 || parse_question(cursor, &question) < 0)
		code = ns_r_formerr;
	else
		code = look_up(names, now_ms, &question, &address);

	flags &= FLAG_OPCODE | FLAG_RECURSION_DESIRED;
	uint8_t *out = put_number(ret_answer, id, 2);
	out = put_number(out, flags | FLAG_RESPONSE | FLAG_RECURSION_AVAILABLE | code, 2);
	out = put_number(out, question.wire.size > 0, 2);
	out = put_number(out, address != 0, 2);
	out = put_number(out, 0, 4); /* No authority, and nothing additional. */
	out = mempcpy(out, question.wire.data, question.wire.size);
	if (address != 0)
		out = put_address_record(out, address);
	return (size_t)(out - ret_answer);
}
