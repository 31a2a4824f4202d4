#include "session/store/hashset.h"

#include <errno.h>
#include <search.h>

#include "common/own.h"

static int compare(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void *as_key(uint64_t hash)
{
	return (void *)(uintptr_t)hash; /* NOLINT(performance-no-int-to-ptr) */
}

static void free_nothing(void *key)
{
	(void)key;
}

void hashset_finish(struct hashset *set)
{
	tdestroy(take_ptr(&set->tree), free_nothing);
}

int hashset_add(struct hashset *set, uint64_t hash)
{
	return tsearch(as_key(hash), &set->tree, compare) ? 0 : -ENOMEM;
}

bool hashset_has(const struct hashset *set, uint64_t hash)
{
	return tfind(as_key(hash), &set->tree, compare);
}
