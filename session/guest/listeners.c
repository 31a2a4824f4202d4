#include "session/guest/listeners.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>

#include "common/limits.h"
#include "common/own.h"
#include "session/guest/exposure.h"

#define LINE_SIZE 256
#define WORD_DIGITS 8

struct listeners {
	size_t count;
	struct listener_address entries[PORT_LISTED_MAX];
};

/* digits holds only hex digits, at least count of them, and count is at most WORD_DIGITS. */
static uint32_t read_hex(const char *digits, size_t count)
{
	char word[WORD_DIGITS + 1] = "";

	memcpy(word, digits, count);
	return (uint32_t)strtoul(word, NULL, 16);
}

/* "0: 0100007F:0BB8 00000000:0000 0A ...". The kernel prints an address as native words. */
bool listeners_parse_line(const char *line, struct listener_address *ret)
{
	char address[4 * WORD_DIGITS + 1], port[5], state[3];
	uint32_t words[4] = { 0 };

	if (sscanf(line, " %*[0-9]: %32[0-9A-F]:%4[0-9A-F] %*s %2[0-9A-F]", address, port, state) !=
		    3 ||
	    read_hex(state, strlen(state)) != TCP_LISTEN)
		return false;

	size_t length = strlen(address);
	if (length != WORD_DIGITS && length != sizeof(address) - 1)
		return false;
	for (size_t i = 0; i < length / WORD_DIGITS; i++)
		words[i] = read_hex(address + i * WORD_DIGITS, WORD_DIGITS);
	inet_ntop(length == WORD_DIGITS ? AF_INET : AF_INET6, words, ret->text, sizeof(ret->text));
	ret->port = (uint16_t)read_hex(port, strlen(port));
	return true;
}

/* After the heading come those that listen. The connections that follow may be very many. */
static int read_table(const char *path, struct listeners *listeners)
{
	char line[LINE_SIZE];

	FILE *table = fopen(path, "re");
	if (!table)
		return -errno;
	if (fgets(line, sizeof(line), table))
		while (listeners->count < PORT_LISTED_MAX && fgets(line, sizeof(line), table) &&
		       listeners_parse_line(line, &listeners->entries[listeners->count]))
			listeners->count++;
	fclose(table);
	return 0;
}

static int compare(const void *left, const void *right)
{
	const struct listener_address *a = left, *b = right;

	return a->port != b->port ? a->port - b->port : strcmp(a->text, b->text);
}

static json_t *describe(const struct listeners *listeners)
{
	json_t *ports = json_array();
	json_t *details = json_array();

	for (size_t i = 0; i < listeners->count; i++) {
		const struct listener_address *entry = &listeners->entries[i];

		if (i == 0 || entry->port != entry[-1].port)
			json_array_append_new(ports, json_integer(entry->port));
		if (i == 0 || compare(entry, entry - 1) != 0)
			json_array_append_new(details, json_pack("{si ss sb}", "port", entry->port,
								 "address", entry->text, "exposed",
								 exposure_exists(entry->port)));
	}
	return json_pack("{so so}", "ports", ports, "listeners", details);
}

void listeners_on_list(struct peer_call *call, void *context)
{
	AUTO_FREE struct listeners *listeners = must_alloc(sizeof(*listeners));
	struct fault fault;

	(void)context;
	int r = read_table("/proc/net/tcp", listeners);
	if (r < 0) {
		fault_errno(&fault, r, "Cannot read /proc/net/tcp");
		peer_fail_with(call, &fault);
		return;
	}
	(void)read_table("/proc/net/tcp6", listeners); /* A kernel without IPv6 has none. */

	qsort(listeners->entries, listeners->count, sizeof(listeners->entries[0]), compare);
	peer_reply(call, describe(listeners));
}
