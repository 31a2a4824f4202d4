/*
 * Which name each made-up address stands for. Addresses are in host byte order.
 *
 * A name keeps its slot until the table is full and the name has gone unused for NAMES_HOLD_MS.
 * The slot's next name then gets a different address, so a program that kept the old one is
 * refused instead of reaching a stranger. An address comes round again only after its slot has
 * changed hands NAMES_GENERATIONS times.
 */
#pragma once

#include <jansson.h>

#include "proxy/host.h"

#define GATEWAY_ADDRESS 0xc6120001U	/* 198.18.0.1 */
#define NAMES_FIRST_ADDRESS 0xc6120100U /* 198.18.1.0 */
#define NAMES_LAST_ADDRESS 0xc613ffffU	/* 198.19.255.255 */

#define NAMES_MAX 8192
#define NAMES_GENERATIONS ((NAMES_LAST_ADDRESS - NAMES_FIRST_ADDRESS) / NAMES_MAX)
#define NAMES_TTL_S 60
#define NAMES_HOLD_MS (UINT64_C(2000) * NAMES_TTL_S)

/* The part that outlasts a restart. All zeroes is an empty table. */
struct name_table {
	uint32_t count;
	uint32_t hand; /* Where the search for a slot to take over goes on. */
	struct name_slot {
		uint64_t used_ms;
		uint32_t generation;
		struct host host;
	} slots[NAMES_MAX];
};

struct names {
	struct name_table *table;
	json_t *index; /* From a name to the number of its slot. */
};

/* Borrows table. */
void names_init(struct names *names, struct name_table *table);
void names_finish(struct names *names);

/* Gives the address of host, old or new. Returns -ENOSPC if every slot is in use. */
int names_assign(struct names *names, const struct host *host, uint64_t now_ms,
		 uint32_t *ret_address);

/* Returns -ENOENT if the address stands for no name. */
int names_find(struct names *names, uint32_t address, uint64_t now_ms, struct host *ret);
