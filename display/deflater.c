#include "display/deflater.h"

#include <errno.h>

ssize_t deflater_run(struct deflater *deflater, uint8_t *in, size_t size, uint8_t *out, size_t room)
{
	struct isal_zstream *stream = &deflater->stream;

	isal_deflate_stateless_init(stream);
	stream->level = 1;
	stream->level_buf = deflater->level_memory;
	stream->level_buf_size = sizeof(deflater->level_memory);
	stream->flush = FULL_FLUSH;
	stream->next_in = in;
	stream->avail_in = (uint32_t)size;
	stream->next_out = out;
	stream->avail_out = (uint32_t)room;
	return isal_deflate_stateless(stream) == COMP_OK ? (ssize_t)stream->total_out : -EOVERFLOW;
}
