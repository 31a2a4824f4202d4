/* An input is what a caller sends to the port of `deskbox vnc`, without knowing the password. */
#include "clients/cli/rfb_login.h"
#include "common/own.h"
#include "tests/fuzz/fuzz.h"

/* Less than any socket holds, which the lobby relies on. */
#define REPLY_MAX 128

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rfb_login login = { .password = "aB3dE5gH" };
	AUTO_BUFFER struct buffer reply = { 0 };

	for (size_t wanted; (wanted = rfb_login_wanted(&login)) <= size; size -= wanted) {
		AUTO_FREE uint8_t *message = fuzz_copy(data, wanted);

		int r = rfb_login_next(&login, message, &reply);
		REQUIRE(login.stage != RFB_LOGIN_DONE && reply.size < REPLY_MAX);
		if (r < 0)
			break;
		data += wanted;
	}
	return 0;
}
