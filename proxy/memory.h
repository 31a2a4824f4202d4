/*
 * What a restarted proxy gets back. It lives in a memfd that the keeper holds, and only the pages
 * that have been written take up memory.
 */
#pragma once

#include "common/limits.h"
#include "proxy/audit.h"
#include "proxy/authority.h"
#include "proxy/gateway.h"
#include "proxy/names.h"

/* Two full lists of the longest rules, and the operator's flags. */
#define MEMORY_SETTINGS_MAX (16 * MIB)

struct memory {
	struct name_table names;
	struct audit audit;
	struct authority_store authority;
	struct gateway_ports ports;

	/* New settings go in the other place, and count once they are whole. */
	_Atomic unsigned int current;
	struct memory_settings {
		size_t size;
		char text[MEMORY_SETTINGS_MAX];
	} settings[2];
};

/* Maps fd, which is empty or was mapped by an earlier proxy, for the life of the process. */
int memory_map(int fd, struct memory **ret);

/* After a failure, or a crash half way, the earlier settings stand. */
int memory_save_settings(struct memory *memory, const json_t *settings);

/* Returns NULL if none were saved. The caller owns the object. */
json_t *memory_load_settings(const struct memory *memory);
