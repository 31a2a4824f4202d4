/* The DNS stub's answers. It asks nobody, so a query cannot carry data out of a session. */
#pragma once

#include "proxy/names.h"

/* The most of a query that is read, and more than any answer takes. */
#define DNS_MESSAGE_MAX 1232

/* Returns the size of the answer, or 0 for a message that must not be answered. No I/O. */
size_t dns_answer(struct names *names, uint64_t now_ms, const uint8_t *query, size_t size,
		  uint8_t ret_answer[DNS_MESSAGE_MAX]);
