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
	memory->settings_size = 0;

	size_t size = json_dumpb(settings, memory->settings, MEMORY_SETTINGS_MAX, JSON_COMPACT);
	if (size == 0 || size > MEMORY_SETTINGS_MAX)
		return -EFBIG;

	memory->settings_size = size;
	return 0;
}

json_t *memory_load_settings(const struct memory *memory)
{
	return json_loadb(memory->settings, memory->settings_size, 0, NULL);
}
