#include "session/unpack/flow.h"

#include <archive.h>
#include <isa-l/igzip_lib.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "common/own.h"
#include "session/digest.h"

#define GZIP_MAGIC "\x1f\x8b\x08"
#define TAR_MAGIC "ustar"
#define TAR_MAGIC_OFFSET 257

struct flow {
	struct reading *reading;
	const char *what;
	int error;

	struct span span;
	uint64_t offset;
	size_t held; /* Bytes in `packed` that are to be read again. */
	uint8_t packed[READING_BLOCK_SIZE];

	/* libarchive 3.6 does not check gzip's CRC. ISA-L does, and in less time. */
	struct inflate_state *gzip;
	uint8_t inflated[READING_BLOCK_SIZE];
	struct archive *other;

	const void *peeked;
	size_t peeked_size;
	bool has_ended;

	/* The second stands for both if nothing is compressed. */
	EVP_MD_CTX *packed_digest, *digest;
};

static ssize_t read_stream(int fd, void *ret, size_t size)
{
	ssize_t got;

	while ((got = read(fd, ret, size)) < 0 && errno == EAGAIN)
		poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
	return got;
}

ssize_t span_read(const struct span *span, uint64_t offset, void *ret, size_t size)
{
	size_t done = 0;

	if (!span->is_stream)
		size = offset < span->size ? MIN(size, span->size - offset) : 0;
	while (done < size) {
		uint8_t *place = (uint8_t *)ret + done;
		ssize_t got = span->is_stream ? read_stream(span->fd, place, size - done)
					      : pread(span->fd, place, size - done,
						      (off_t)(span->offset + offset + done));
		if (got < 0)
			return -errno;
		if (got == 0)
			break;
		done += (size_t)got;
	}
	return (ssize_t)done;
}

static ssize_t read_packed(struct flow *flow)
{
	ssize_t size = (ssize_t)flow->held;

	flow->held = 0;
	if (size > 0)
		return size;

	size = span_read(&flow->span, flow->offset, flow->packed, sizeof(flow->packed));
	if (size < 0)
		return fault_errno(&flow->reading->fault, (int)size, "Cannot read the archive");
	flow->offset += (size_t)size;
	if (flow->packed_digest)
		digest_add(flow->packed_digest, flow->packed, (size_t)size);
	return reading_count_read(flow->reading, (size_t)size) ?: size;
}

static ssize_t feed_gzip(struct flow *flow)
{
	struct inflate_state *gzip = flow->gzip;
	ssize_t size = gzip->avail_in ?: read_packed(flow);

	if (size > 0 && gzip->avail_in == 0) {
		gzip->next_in = flow->packed;
		gzip->avail_in = (uint32_t)size;
	}
	return size;
}

static ssize_t read_gzip(struct flow *flow, const void **ret)
{
	struct inflate_state *gzip = flow->gzip;

	*ret = gzip->next_out = flow->inflated;
	gzip->avail_out = sizeof(flow->inflated);
	while (gzip->avail_out > 0) {
		uint32_t room = gzip->avail_out;
		ssize_t available = feed_gzip(flow);
		if (available < 0)
			return available;

		/* Another member may follow, or zeroes that fill a block. */
		if (gzip->block_state == ISAL_BLOCK_FINISH) {
			if (available == 0 || gzip->next_in[0] == 0)
				break;
			isal_inflate_reset(gzip);
			gzip->crc_flag = ISAL_GZIP;
		}
		if (isal_inflate(gzip) != ISAL_DECOMP_OK)
			return reading_refuse_damaged(flow->reading, flow->what,
						      "gzip's check fails");
		if (available == 0 && gzip->avail_out == room &&
		    gzip->block_state != ISAL_BLOCK_FINISH)
			return reading_refuse_damaged(flow->reading, flow->what, "gzip ends early");
	}
	return (ssize_t)(sizeof(flow->inflated) - gzip->avail_out);
}

static la_ssize_t on_other_read(struct archive *archive, void *context, const void **ret)
{
	struct flow *flow = context;
	ssize_t size = read_packed(flow);

	(void)archive;
	*ret = flow->packed;
	if (size < 0)
		flow->error = (int)size;
	return size < 0 ? ARCHIVE_FATAL : size;
}

static int refuse_other(struct flow *flow)
{
	return flow->error
		       ?: reading_refuse_damaged(flow->reading, flow->what,
						 archive_error_string(flow->other));
}

static ssize_t read_other(struct flow *flow, const void **ret)
{
	size_t size;
	la_int64_t offset;

	int r = archive_read_data_block(flow->other, ret, &size, &offset);
	return r == ARCHIVE_EOF ? 0 : r == ARCHIVE_OK ? (ssize_t)size : refuse_other(flow);
}

/* Not archive_read_support_filter_all, some of whose filters start programs. */
static int open_other(struct flow *flow)
{
	struct archive *other = flow->other = archive_read_new();
	struct archive_entry *entry;

	if (!other)
		return fault_errno(&flow->reading->fault, -ENOMEM, "Cannot read the archive");
	archive_read_support_filter_bzip2(other);
	archive_read_support_filter_lz4(other);
	archive_read_support_filter_lzip(other);
	archive_read_support_filter_lzma(other);
	archive_read_support_filter_xz(other);
	archive_read_support_filter_zstd(other);
	archive_read_support_format_raw(other);
	archive_read_support_format_empty(other);
	if (archive_read_open(other, flow, NULL, on_other_read, NULL) != ARCHIVE_OK)
		return refuse_other(flow);

	int r = archive_read_next_header(other, &entry);
	flow->has_ended = r == ARCHIVE_EOF;
	return r == ARCHIVE_OK || r == ARCHIVE_EOF ? 0 : refuse_other(flow);
}

static bool has_magic(const struct flow *flow, size_t offset, const char *magic)
{
	return flow->held >= offset + strlen(magic) &&
	       memcmp(flow->packed + offset, magic, strlen(magic)) == 0;
}

int flow_open(struct reading *reading, const struct span *span, const char *what,
	      bool hashes_packed, struct flow **ret)
{
	struct flow *flow = *ret = must_alloc(sizeof(*flow));

	flow->reading = reading;
	flow->span = *span;
	flow->what = what;
	flow->digest = digest_new();

	ssize_t size = read_packed(flow);
	if (size < 0)
		return flow->error = (int)size;
	flow->held = (size_t)size;

	bool is_gzip = has_magic(flow, 0, GZIP_MAGIC);
	if (!is_gzip && has_magic(flow, TAR_MAGIC_OFFSET, TAR_MAGIC))
		return 0;
	if (hashes_packed) {
		flow->packed_digest = digest_new();
		digest_add(flow->packed_digest, flow->packed, flow->held);
	}
	if (!is_gzip)
		return flow->error = open_other(flow);

	flow->gzip = must_alloc(sizeof(*flow->gzip));
	isal_inflate_init(flow->gzip);
	flow->gzip->crc_flag = ISAL_GZIP;
	return 0;
}

void flow_free(struct flow **flow)
{
	if (!*flow)
		return;
	archive_read_free((*flow)->other);
	free((*flow)->gzip);
	EVP_MD_CTX_free((*flow)->packed_digest);
	EVP_MD_CTX_free((*flow)->digest);
	free(take_ptr(flow));
}

void flow_forgo_digest(struct flow *flow)
{
	EVP_MD_CTX_free(take_ptr(&flow->digest));
}

bool flow_is_compressed(const struct flow *flow)
{
	return flow->gzip || (flow->other && archive_filter_count(flow->other) > 1);
}

bool flow_has_failed(const struct flow *flow)
{
	return flow->error < 0;
}

static ssize_t read_next(struct flow *flow, const void **ret)
{
	*ret = flow->packed;

	ssize_t size = flow->gzip    ? read_gzip(flow, ret)
		       : flow->other ? read_other(flow, ret)
				     : read_packed(flow);
	if (size <= 0)
		return size;
	if (flow->digest)
		digest_add(flow->digest, *ret, (size_t)size);
	return reading_count_unpacked(flow->reading, (size_t)size) ?: size;
}

ssize_t flow_peek(struct flow *flow, const void **ret)
{
	if (!flow->error && !flow->has_ended && flow->peeked_size == 0) {
		ssize_t size = read_next(flow, &flow->peeked);

		flow->error = size < 0 ? (int)size : 0;
		flow->has_ended = size == 0;
		flow->peeked_size = size < 0 ? 0 : (size_t)size;
	}
	*ret = flow->peeked;
	return flow->error ?: (ssize_t)flow->peeked_size;
}

ssize_t flow_read(struct flow *flow, const void **ret)
{
	ssize_t size = flow_peek(flow, ret);

	flow->peeked_size = 0;
	return size;
}

int flow_digest(struct flow *flow, char ret[PARCEL_DIGEST_SIZE])
{
	const void *block;
	ssize_t size;

	while ((size = flow_read(flow, &block)) > 0)
		continue;
	digest_format(flow->digest, ret);
	return (int)size;
}

int flow_digest_packed(struct flow *flow, char ret[PARCEL_DIGEST_SIZE])
{
	ssize_t size;

	if (!flow->packed_digest)
		return flow_digest(flow, ret);
	while ((size = read_packed(flow)) > 0)
		continue;
	digest_format(flow->packed_digest, ret);
	return (int)size;
}
