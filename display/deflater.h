/* Deflating one piece at a time with ISA-L, so that no piece refers to another. */
#pragma once

#include <isa-l/igzip_lib.h>
#include <stddef.h>
#include <sys/types.h>

struct deflater {
	struct isal_zstream stream;
	_Alignas(max_align_t) uint8_t level_memory[ISAL_DEF_LVL1_DEFAULT];
};

/* The piece ends in a flush, so more may follow it. Returns its size, or -EOVERFLOW. */
ssize_t deflater_run(struct deflater *deflater, uint8_t *in, size_t size, uint8_t *out,
		     size_t room);
