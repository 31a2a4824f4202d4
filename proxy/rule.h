/* One rule of a policy: reading it as people type it, and writing its canonical form. */
#pragma once

#include "common/fault.h"
#include "proxy/host.h"

#define RULE_TEXT_SIZE (sizeof("*.") + HOST_NAME_LENGTH_MAX + sizeof(":65535"))

struct rule {
	struct host host; /* Empty in the rule "*". */
	bool wildcard;	  /* The names below host, at any depth, and not host itself. */
	uint16_t port;	  /* 0 for 80 and 443. */
};

/*
 * text is UTF-8. The fault names the rule, what is wrong with it, and a rule that would work. It
 * starts with `The rule "TEXT"`, by which the command line finds the line of a file.
 */
int rule_parse(const char *text, size_t size, struct rule *ret, struct fault *fault);

void rule_format(const struct rule *rule, char ret_text[RULE_TEXT_SIZE]);

bool rule_covers(const struct rule *rule, const struct host *host, uint16_t port);
