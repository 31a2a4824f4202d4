#include "tests/unit/unit.h"

#include <string.h>

#include "common/buffer.h"
#include "common/own.h"
#include "proxy/hello.h"

#define VERSIONS "\x00\x2b\x00\x03\x02\x03\x04"
#define ENTRY "\x00\x00\x09Site.test"
#define SERVER_NAME "\x00\x00\x00\x0e\x00\x0c" ENTRY
#define HELLO(extensions) hello_with(extensions, sizeof(extensions) - 1)

static void put_number(struct buffer *out, size_t number, size_t width)
{
	while (width-- > 0)
		buffer_append(out, &(uint8_t){ (uint8_t)(number >> 8 * width) }, 1);
}

static struct buffer hello_with(const void *extensions, size_t size)
{
	static const char start[] = "\x03\x03"
				    "0123456789abcdef0123456789abcdef"
				    "\x02id\x00\x02\x13\x01\x01\x00";
	struct buffer message = { 0 };

	put_number(&message, 1, 1);
	put_number(&message, sizeof(start) - 1 + 2 + size, 3);
	buffer_append(&message, start, sizeof(start) - 1);
	put_number(&message, size, 2);
	buffer_append(&message, extensions, size);
	return message;
}

static struct buffer in_records(const struct buffer *message, size_t fragment_max)
{
	struct buffer wire = { 0 };
	size_t at = 0;

	do {
		size_t size = message->size - at < fragment_max ? message->size - at : fragment_max;

		buffer_append_text(&wire, "\x16\x03\x01");
		put_number(&wire, size, 2);
		buffer_append(&wire, message->data + at, size);
		at += size;
	} while (at < message->size);
	return wire;
}

/* From a copy of the exact size, so that the sanitizer sees any read past the end. */
static int parse(const uint8_t *data, size_t size, struct host *ret)
{
	AUTO_FREE uint8_t *copy = must_alloc(size);

	memcpy(copy, data, size);
	return hello_parse(copy, size, ret);
}

/* Takes message. */
static int parse_message(struct buffer message, size_t fragment_max)
{
	AUTO_BUFFER struct buffer wire = in_records(&message, fragment_max);
	struct host host;

	buffer_finish(&message);
	return parse(wire.data, wire.size, &host);
}

static void test_every_fragment_size_and_split_point(void **state)
{
	AUTO_BUFFER struct buffer message = HELLO(VERSIONS SERVER_NAME);

	(void)state;
	for (size_t fragment = 1; fragment <= message.size; fragment++) {
		AUTO_BUFFER struct buffer wire = in_records(&message, fragment);
		struct host host = { "" };

		for (size_t size = 1; size < wire.size; size++)
			assert_int_equal(parse(wire.data, size, &host), 0);

		buffer_append_text(&wire, "\x17\x03\x03 early data");
		assert_int_equal(parse(wire.data, wire.size, &host), 1);
		assert_string_equal(host.name, "site.test");
	}
}

static void test_no_name_or_more_than_one(void **state)
{
	struct buffer followed = HELLO(SERVER_NAME);
	struct host host;

	(void)state;
	assert_int_equal(parse_message(HELLO(VERSIONS), 999), -ENOENT);
	assert_int_equal(parse_message(HELLO("\x00\x00\x00\x08\x00\x06\x00\x00\x03x\0y"), 999),
			 -ENOENT);
	assert_int_equal(parse_message(HELLO(SERVER_NAME SERVER_NAME), 999), -EBADMSG);
	assert_int_equal(parse_message(HELLO("\x00\x00\x00\x1a\x00\x18" ENTRY ENTRY), 999),
			 -EBADMSG);
	assert_int_equal(parse_message(HELLO(SERVER_NAME "\x00"), 999), -EBADMSG);

	buffer_append_text(&followed, "\x01");
	assert_int_equal(parse_message(followed, 999), -EBADMSG);
	assert_int_equal(parse((const uint8_t *)"G", 1, &host), -EBADMSG);
	assert_int_equal(parse((const uint8_t *)"\x16\x03\x01\x00\x00", 5, &host), -EBADMSG);
}

static struct buffer padded_hello(size_t total)
{
	static const uint8_t zeroes[HELLO_MESSAGE_MAX];
	AUTO_BUFFER struct buffer bare = HELLO(SERVER_NAME);
	AUTO_BUFFER struct buffer extensions = { 0 };
	size_t padding = total - bare.size - 4;

	buffer_append(&extensions, SERVER_NAME "\x00\x15", sizeof(SERVER_NAME) + 1);
	put_number(&extensions, padding, 2);
	buffer_append(&extensions, zeroes, padding);
	return hello_with(extensions.data, extensions.size);
}

static void test_size_limits(void **state)
{
	(void)state;
	assert_int_equal(parse_message(padded_hello(HELLO_MESSAGE_MAX), 999), 1);
	assert_int_equal(parse_message(padded_hello(HELLO_MESSAGE_MAX + 1), 999), -EMSGSIZE);
	assert_int_equal(parse_message(padded_hello(HELLO_MESSAGE_MAX), 1), -EMSGSIZE);
}

/* One changed byte may change one letter of the name. It never finds a name somewhere else. */
static void test_damaged_hellos(void **state)
{
	AUTO_BUFFER struct buffer message = HELLO(VERSIONS SERVER_NAME VERSIONS);
	size_t refused = 0;
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		AUTO_BUFFER struct buffer wire = in_records(&message, 1 + unit_below(&seed, 200));
		struct host host = { "" };
		size_t different = 0;

		unit_fill(&seed, wire.data + unit_below(&seed, wire.size), 1);
		if (parse(wire.data, wire.size, &host) <= 0) {
			refused++;
			continue;
		}
		for (size_t i = 0; i < sizeof("site.test"); i++)
			different += host.name[i] != "site.test"[i];
		assert_in_range(different, 0, 1);
	}
	assert_in_range(refused, 2000, 18000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_fragment_size_and_split_point),
		cmocka_unit_test(test_no_name_or_more_than_one),
		cmocka_unit_test(test_size_limits),
		cmocka_unit_test(test_damaged_hellos),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
