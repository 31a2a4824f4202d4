#include "session/unpack/reading.h"

#include <string.h>
#include <sys/param.h>

#include "common/file.h"
#include "common/own.h"

/* A body of this size is written from where it lies. */
#define DIRECT_SIZE (32 * KIB)

int reading_refuse_damaged(struct reading *reading, const char *what, const char *detail)
{
	return reading_refuse(reading, "%s is cut off or damaged (%s): save or copy it again.",
			      what, detail ?: "it cannot be read");
}

static int write_out(struct reading *reading, const void *data, size_t size)
{
	int r = file_write_all(reading->out_fd, data, size);

	return r < 0 ? fault_errno(&reading->fault, r, "Cannot pass on the archive's files") : 0;
}

int reading_flush(struct reading *reading)
{
	size_t size = reading->unsent.size;

	reading->unsent.size = 0;
	return write_out(reading, reading->unsent.data, size);
}

int reading_send(struct reading *reading, enum parcel_type type, const void *head, size_t head_size,
		 const void *body, size_t body_size)
{
	const struct parcel_header header = { type, (uint32_t)(head_size + body_size) };
	bool is_direct = body_size >= DIRECT_SIZE;

	if (head_size + body_size > PARCEL_SIZE_MAX)
		return reading_refuse(reading, "The archive has a description of over %zu MiB.",
				      PARCEL_SIZE_MAX / MIB);
	if (buffer_append(&reading->unsent, &header, sizeof(header)) < 0 ||
	    buffer_append(&reading->unsent, head, head_size) < 0 ||
	    buffer_append(&reading->unsent, body, is_direct ? 0 : body_size) < 0)
		return fault_errno(&reading->fault, -ENOMEM, "Cannot read the archive");
	if (is_direct)
		return reading_flush(reading) ?: write_out(reading, body, body_size);
	return reading->unsent.size >= READING_BLOCK_SIZE ? reading_flush(reading) : 0;
}

int reading_send_text(struct reading *reading, enum parcel_type type, const char *text)
{
	return reading_send(reading, type, text, strlen(text) + 1, NULL, 0);
}

int reading_send_about(struct reading *reading, const json_t *about)
{
	AUTO_FREE char *text = json_dumps(about, JSON_COMPACT);

	if (!text)
		return fault_errno(&reading->fault, -ENOMEM, "Cannot describe the archive");
	return reading_send(reading, PARCEL_ABOUT, text, strlen(text), NULL, 0);
}

int reading_count_read(struct reading *reading, size_t size)
{
	uint32_t before = reading->percent;

	reading->done += size;
	if (reading->total > 0)
		reading->percent = (uint32_t)MIN(100, reading->done * 100 / reading->total);
	if (reading->percent == before)
		return 0;
	return reading_send(reading, PARCEL_PROGRESS, &reading->percent, sizeof(reading->percent),
			    NULL, 0);
}

int reading_count_unpacked(struct reading *reading, size_t size)
{
	reading->unpacked += size;
	if (reading->unpacked <= reading->size_max)
		return 0;
	return reading_refuse(reading,
			      "The archive expands to over %ju MiB: if that is expected, raise "
			      "--max-mb.",
			      (uintmax_t)(reading->size_max / MIB));
}
