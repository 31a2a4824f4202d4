#include "proxy/memory.h"

#include <sys/mman.h>
#include <unistd.h>

int memory_map(int fd, struct memory **ret)
{
	if (ftruncate(fd, sizeof(**ret)) < 0)
		return -errno;

	struct memory *memory =
		mmap(NULL, sizeof(*memory), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return -errno;

	*ret = memory;
	return 0;
}

int memory_save_settings(struct memory *memory, const json_t *settings)
{
	struct memory_settings *next = &memory->settings[!memory->current];

	next->size = json_dumpb(settings, next->text, MEMORY_SETTINGS_MAX, JSON_COMPACT);
	if (next->size == 0 || next->size > MEMORY_SETTINGS_MAX)
		return -EFBIG;

	memory->current = !memory->current;
	return 0;
}

json_t *memory_load_settings(const struct memory *memory)
{
	const struct memory_settings *current = &memory->settings[memory->current];

	return json_loadb(current->text, current->size, 0, NULL);
}
