/* What every host that a parser returns must be, said again without the code of proxy/host.c. */
#pragma once

#include <arpa/inet.h>

#include "proxy/host.h"
#include "tests/fuzz/fuzz.h"

static inline void require_canonical(const struct host *host)
{
	size_t size = strnlen(host->name, sizeof(host->name));
	size_t label_size = 0;
	struct in_addr address;
	struct host again;

	REQUIRE(size <= HOST_NAME_LENGTH_MAX);
	for (size_t i = 0; i < size; i++) {
		char c = host->name[i];

		REQUIRE((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_' ||
			(label_size > 0 && (c == '-' || c == '.')));
		label_size = c == '.' ? 0 : label_size + 1;
		REQUIRE(label_size <= HOST_LABEL_MAX);
	}
	REQUIRE(label_size > 0);

	/* The C library would dial such a name as an address. */
	REQUIRE(!inet_aton(host->name, &address));

	REQUIRE(host_parse(host->name, size, &again) == 0);
	REQUIRE(strcmp(again.name, host->name) == 0);
}
