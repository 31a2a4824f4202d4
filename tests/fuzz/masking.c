/* An input is what a client sends on a WebSocket. */
#include "manager/masking.h"
#include "tests/fuzz/fuzz.h"

/* Jumps from header to header, with the whole stream at hand. */
static bool is_all_masked(const uint8_t *data, size_t size)
{
	for (size_t at = 0; at + 2 <= size;) {
		uint64_t length = data[at + 1] & 0x7f;
		size_t extra = length < 126 ? 0 : length == 126 ? 2 : 8;

		if (data[at + 1] < 0x80)
			return false;
		if (at + 6 + extra > size)
			break;
		for (size_t i = 0; i < extra; i++)
			length = (i > 0 ? length << 8 : 0) + data[at + 2 + i];
		if (length > size)
			break;
		at += 6 + extra + length;
	}
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const size_t reads[] = { 1, 3, 7, 100, SIZE_MAX };

	for (size_t i = 0; i < sizeof(reads) / sizeof(*reads); i++) {
		struct masking masking = { 0 };
		bool is_masked = true;

		masking_check(&masking, (const uint8_t *)"Host: a\r\n\r\n", 11);
		REQUIRE(masking_upgrade(&masking));
		for (size_t at = 0, n; at < size; at += n) {
			n = size - at < reads[i] ? size - at : reads[i];
			is_masked = masking_check(&masking, data + at, n);
		}
		REQUIRE(is_masked == is_all_masked(data, size));
	}
	return 0;
}
