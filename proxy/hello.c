#include "proxy/hello.h"

#include <errno.h>
#include <string.h>

#include "proxy/cursor.h"

#define RECORD_HANDSHAKE 22
#define VERSION_MAJOR 3
#define MESSAGE_CLIENT_HELLO 1
#define MESSAGE_HEADER_SIZE 4
#define VERSION_AND_RANDOM_SIZE (2 + 32)
#define EXTENSION_SERVER_NAME 0
#define NAME_TYPE_HOST 0

struct assembly {
	uint8_t bytes[HELLO_MESSAGE_MAX];
	size_t size;
};

/* Adds one record's fragment. Returns 1, or 0 if that record is not all there. */
static int add_record(struct assembly *assembly, struct cursor *wire)
{
	/* Other protocols are told apart by their first byte, without waiting for more. */
	if (wire->size > 0 && wire->data[0] != RECORD_HANDSHAKE)
		return -EBADMSG;

	cursor_take(wire, 1);
	uint32_t version = cursor_number(wire, 2);
	size_t size = cursor_number(wire, 2);
	if (wire->overrun)
		return 0;
	if (version >> 8 != VERSION_MAJOR || size == 0)
		return -EBADMSG;
	if (size > sizeof(assembly->bytes) - assembly->size)
		return -EMSGSIZE;

	struct cursor fragment = cursor_take(wire, size);
	if (fragment.overrun)
		return 0;
	memcpy(assembly->bytes + assembly->size, fragment.data, size);
	assembly->size += size;
	return 1;
}

/* Returns 1 with the body of the hello, once its records have all come. */
static int assemble(struct assembly *assembly, struct cursor wire, struct cursor *ret_body)
{
	int r;

	while ((r = add_record(assembly, &wire)) > 0) {
		struct cursor message = { .data = assembly->bytes, .size = assembly->size };

		if (cursor_number(&message, 1) != MESSAGE_CLIENT_HELLO)
			return -EBADMSG;
		size_t size = cursor_number(&message, 3);
		if (size > HELLO_MESSAGE_MAX - MESSAGE_HEADER_SIZE)
			return -EMSGSIZE;

		struct cursor body = cursor_take(&message, size);
		if (body.overrun)
			continue;

		/* What followed in the same record could be a second hello, with another name. */
		if (!cursor_is_spent(&message))
			return -EBADMSG;
		*ret_body = body;
		return 1;
	}
	return r;
}

/* Servers differ on which of two names counts, so there must be exactly one. */
static int parse_server_name(struct cursor extension, struct host *ret)
{
	struct cursor list = cursor_vector(&extension, 2);
	uint32_t type = cursor_number(&list, 1);
	struct cursor name = cursor_vector(&list, 2);

	if (!cursor_is_spent(&extension) || !cursor_is_spent(&list) || type != NAME_TYPE_HOST)
		return -EBADMSG;
	return host_parse((const char *)name.data, name.size, ret) < 0 ? -ENOENT : 1;
}

static int parse_body(struct cursor body, struct host *ret)
{
	struct cursor server_name = { 0 };

	cursor_take(&body, VERSION_AND_RANDOM_SIZE);
	cursor_vector(&body, 1); /* The session's id. */
	cursor_vector(&body, 2); /* Cipher suites. */
	cursor_vector(&body, 1); /* Compression methods. */
	if (cursor_is_spent(&body))
		return -ENOENT;

	struct cursor extensions = cursor_vector(&body, 2);
	while (extensions.size > 0) {
		uint32_t type = cursor_number(&extensions, 2);
		struct cursor extension = cursor_vector(&extensions, 2);

		if (type != EXTENSION_SERVER_NAME)
			continue;
		if (server_name.data)
			return -EBADMSG;
		server_name = extension;
	}
	if (!cursor_is_spent(&extensions) || !cursor_is_spent(&body))
		return -EBADMSG;
	return server_name.data ? parse_server_name(server_name, ret) : -ENOENT;
}

int hello_parse(const uint8_t *data, size_t size, struct host *ret)
{
	struct cursor wire = { .data = data,
			       .size = size < HELLO_WIRE_MAX ? size : HELLO_WIRE_MAX };
	struct cursor body = { 0 };
	struct assembly assembly;

	assembly.size = 0;
	int r = assemble(&assembly, wire, &body);
	if (r == 0 && size >= HELLO_WIRE_MAX)
		return -EMSGSIZE;
	return r <= 0 ? r : parse_body(body, ret);
}
