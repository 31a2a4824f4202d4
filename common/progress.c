#include "common/progress.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/limits.h"
#include "common/loop.h"

#define REDRAW_INTERVAL_MS 100
#define ERASE_LINE "\r\033[K"

void progress_init(struct progress *progress)
{
	*progress =
		(struct progress){ .is_shown = isatty(STDERR_FILENO), .started_ms = loop_now_ms() };
}

static void draw(struct progress *progress)
{
	uint64_t now_ms = loop_now_ms();
	double mib = (double)progress->bytes / MIB;
	char share[32] = "";
	char whole[16] = "";

	if (!progress->is_shown || now_ms - progress->drawn_ms < REDRAW_INTERVAL_MS)
		return;
	progress->drawn_ms = now_ms;

	if (progress->file_done < progress->file_size)
		snprintf(share, sizeof(share), " and %.0f%% of the next",
			 100 * (double)progress->file_done / (double)progress->file_size);
	if (progress->percent > 0)
		snprintf(whole, sizeof(whole), "%u%%: ", progress->percent);
	fprintf(stderr, ERASE_LINE "%s%ju file%s%s, %.1f MiB, %.1f MiB/s", whole,
		(uintmax_t)progress->files, progress->files == 1 ? "" : "s", share, mib,
		mib * 1000 / (double)MAX(now_ms - progress->started_ms, 1));
}

void progress_add(struct progress *progress, size_t size, uint64_t file_size)
{
	progress->bytes += size;
	progress->file_done += size;
	progress->file_size = file_size;
	draw(progress);
}

void progress_end_file(struct progress *progress)
{
	progress->files++;
	progress->file_done = progress->file_size = 0;
	draw(progress);
}

void progress_set_percent(struct progress *progress, unsigned int percent)
{
	progress->percent = MIN(percent, 100);
	draw(progress);
}

void progress_erase(const struct progress *progress)
{
	if (progress->is_shown)
		fputs(ERASE_LINE, stderr);
}

void progress_finish(struct progress *progress)
{
	if (!progress->is_shown || progress->files == 0)
		return;
	progress->drawn_ms = progress->file_size = 0;
	draw(progress);
	fputc('\n', stderr);
}
