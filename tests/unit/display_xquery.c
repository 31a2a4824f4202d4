#include "display/xquery.h"

#include "common/own.h"
#include "tests/unit/unit.h"

/* Of exactly the size that libxcb would allocate, so that the sanitizer sees any read past it. */
static xcb_get_property_reply_t *make_reply(uint8_t format, uint32_t value_len, uint32_t length)
{
	xcb_get_property_reply_t *reply = must_alloc(sizeof(*reply) + (size_t)length * 4);

	reply->format = format;
	reply->value_len = value_len;
	reply->length = length;
	return reply;
}

static void test_bytes_are_cut_at_the_limit(void **state)
{
	AUTO_XPROPERTY struct xproperty whole = xproperty_parse(make_reply(8, 7, 2), 7);
	AUTO_XPROPERTY struct xproperty cut = xproperty_parse(make_reply(8, 7, 2), 6);

	(void)state;
	assert_true(whole.size == 7 && whole.count == 0 && !whole.is_cut);
	assert_true(cut.size == 6 && cut.is_cut);
}

static void test_nothing_lies_outside_the_reply_or_the_limit(void **state)
{
	static const uint8_t formats[] = { 0, 1, 8, 16, 32, 255 };
	uint64_t seed = 1;
	size_t filled = 0;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		uint8_t format = formats[unit_below(&seed, sizeof(formats))];
		uint32_t value_len = (uint32_t)unit_below(&seed, 64) << unit_below(&seed, 2) * 26;
		uint32_t length = (uint32_t)unit_below(&seed, 16);
		size_t limit = unit_below(&seed, 64);
		AUTO_XPROPERTY struct xproperty property =
			xproperty_parse(make_reply(format, value_len, length), limit);
		AUTO_JSON json_t *text =
			xproperty_text(XCB_ATOM_STRING, property.bytes, property.size);
		size_t size = property.size + 4 * property.count;

		assert_true(size <= limit && size <= (size_t)length * 4);
		assert_int_equal(json_string_length(text), property.size);
		assert_false(xproperty_has_word(&property, 1));
		filled += size > 0;
	}
	assert_true(filled > 1000);
}

static void test_text_is_latin_1_only_for_string(void **state)
{
	const uint8_t *bytes = (const uint8_t *)"a\xa3\xff";
	AUTO_JSON json_t *latin = xproperty_text(XCB_ATOM_STRING, bytes, 3);
	AUTO_JSON json_t *other = xproperty_text(XCB_ATOM_ATOM, bytes, 3);

	(void)state;
	assert_string_equal(json_string_value(latin), "a£ÿ");
	assert_string_equal(json_string_value(other), "a\uFFFD\uFFFD");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_bytes_are_cut_at_the_limit),
		cmocka_unit_test(test_nothing_lies_outside_the_reply_or_the_limit),
		cmocka_unit_test(test_text_is_latin_1_only_for_string),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
