#include "display/huffman.h"

#include <endian.h>
#include <errno.h>
#include <isa-l/igzip_lib.h>
#include <string.h>

/* The code is fitted to one byte in so many, which shares no factor with the size of a pixel. */
#define SAMPLE_STEP 17

#define END_OF_BLOCK 256
#define FINAL_BLOCK_BIT 1
#define BLOCK_HEAD_BITS 3

struct writer {
	uint8_t *out;
	uint64_t bits;
	unsigned int count;
};

static inline void put_bits(struct writer *writer, uint64_t bits, unsigned int count)
{
	writer->bits |= bits << writer->count;
	writer->count += count;
}

/* Stores all eight bytes, to save a branch, and keeps the bits that do not fill one. */
static inline void flush_bytes(struct writer *writer)
{
	uint64_t little_endian = htole64(writer->bits);

	memcpy(writer->out, &little_endian, sizeof(little_endian));
	writer->out += writer->count / 8;
	writer->bits >>= writer->count & ~7U;
	writer->count %= 8;
}

static inline void put_symbol(struct writer *writer, const struct isal_hufftables *code,
			      unsigned int symbol)
{
	put_bits(writer, code->lit_table[symbol], code->lit_table_sizes[symbol]);
}

/* ISA-L gives every symbol a code, also those that the sample missed. */
static int fit_code(const uint8_t *data, size_t size, struct isal_hufftables *ret)
{
	struct isal_huff_histogram histogram = { 0 };

	for (size_t i = 0; i < size; i += SAMPLE_STEP)
		histogram.lit_len_histogram[data[i]]++;
	return isal_create_hufftables(ret, &histogram) == 0 ? 0 : -EINVAL;
}

static struct writer begin_block(const struct isal_hufftables *code, uint8_t *out)
{
	struct writer writer = { .out = out + code->deflate_hdr_count };

	memcpy(out, code->deflate_hdr, code->deflate_hdr_count);
	out[0] &= (uint8_t)~FINAL_BLOCK_BIT;
	put_bits(&writer,
		 code->deflate_hdr[code->deflate_hdr_count] &
			 ((1U << code->deflate_hdr_extra_bits) - 1),
		 code->deflate_hdr_extra_bits);
	return writer;
}

ssize_t huffman_deflate(const uint8_t *data, size_t size, uint8_t *out)
{
	struct isal_hufftables code;
	size_t i = 0;

	int r = fit_code(data, size, &code);
	if (r < 0)
		return r;

	/* Three codes and seven bits left over fit in the writer's 64. */
	struct writer writer = begin_block(&code, out);
	for (; i + 3 <= size; i += 3) {
		put_symbol(&writer, &code, data[i]);
		put_symbol(&writer, &code, data[i + 1]);
		put_symbol(&writer, &code, data[i + 2]);
		flush_bytes(&writer);
	}
	for (; i < size; i++)
		put_symbol(&writer, &code, data[i]);
	put_symbol(&writer, &code, END_OF_BLOCK);

	/* An empty stored block, which pads to a byte: its length, and the complement of that. */
	put_bits(&writer, 0, BLOCK_HEAD_BITS);
	flush_bytes(&writer);
	put_bits(&writer, 0, -writer.count % 8);
	put_bits(&writer, 0xffff0000, 32);
	flush_bytes(&writer);
	return writer.out - out;
}
