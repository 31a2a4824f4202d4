/* What the manager and the guest agree on for a file's contents, which have a socket of their own.
 */
#pragma once

#include <stdint.h>

/* The guest writes this first, once it has opened the file. The contents follow, either way. */
struct transfer_head {
	uint64_t size;	    /* Of those contents. */
	uint64_t file_size; /* Of the whole file. */
};
