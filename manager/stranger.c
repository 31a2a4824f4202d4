#include "manager/stranger.h"

static TAILQ_HEAD(, stranger) strangers = TAILQ_HEAD_INITIALIZER(strangers);
static size_t count, count_max;

void stranger_set_max(size_t max)
{
	count_max = max;
}

void stranger_add(struct stranger *stranger, loop_fn *on_evict, void *context)
{
	if (count >= count_max)
		stranger_evict_oldest();
	*stranger = (struct stranger){ .on_evict = on_evict, .context = context };
	TAILQ_INSERT_TAIL(&strangers, stranger, link);
	count++;
}

void stranger_remove(struct stranger *stranger)
{
	if (!stranger->on_evict)
		return;
	stranger->on_evict = NULL;
	TAILQ_REMOVE(&strangers, stranger, link);
	count--;
}

void stranger_evict_oldest(void)
{
	struct stranger *oldest = TAILQ_FIRST(&strangers);

	if (!oldest)
		return;

	loop_fn *on_evict = oldest->on_evict;
	stranger_remove(oldest);
	on_evict(oldest->context);
}
