#include "proxy/names.h"

#include <stdatomic.h>

#include "common/own.h"

void names_init(struct names *names, struct name_table *table)
{
	*names = (struct names){ .table = table, .index = json_object() };
	for (uint32_t i = 0; i < table->count; i++)
		json_object_set_new(names->index, table->slots[i].host.name, json_integer(i));
}

void names_finish(struct names *names)
{
	json_decref(take_ptr(&names->index));
}

static uint32_t address_of(const struct name_table *table, uint32_t number)
{
	return NAMES_FIRST_ADDRESS + table->slots[number].generation * NAMES_MAX + number;
}

/* Returns the number of a slot that is free for a new name. */
static int take_slot(struct names *names, uint64_t now_ms)
{
	struct name_table *table = names->table;

	if (table->count < NAMES_MAX)
		return (int)table->count++;

	for (size_t tried = 0; tried < NAMES_MAX; tried++) {
		uint32_t number = table->hand;
		struct name_slot *slot = &table->slots[number];

		table->hand = (number + 1) % NAMES_MAX;
		if (now_ms - slot->used_ms < NAMES_HOLD_MS)
			continue;

		json_object_del(names->index, slot->host.name);
		slot->generation = (slot->generation + 1) % NAMES_GENERATIONS;

		/* Wherever this process is killed, the old address never has the new name. */
		atomic_signal_fence(memory_order_seq_cst);
		return (int)number;
	}
	return -ENOSPC;
}

int names_assign(struct names *names, const struct host *host, uint64_t now_ms,
		 uint32_t *ret_address)
{
	const json_t *known = json_object_get(names->index, host->name);
	int number = known ? (int)json_integer_value(known) : take_slot(names, now_ms);

	if (number < 0)
		return number;
	if (!known) {
		names->table->slots[number].host = *host;
		json_object_set_new(names->index, host->name, json_integer(number));
	}
	names->table->slots[number].used_ms = now_ms;
	*ret_address = address_of(names->table, (uint32_t)number);
	return 0;
}

int names_find(struct names *names, uint32_t address, uint64_t now_ms, struct host *ret)
{
	uint32_t number = (address - NAMES_FIRST_ADDRESS) % NAMES_MAX;

	if (number >= names->table->count || address_of(names->table, number) != address)
		return -ENOENT;

	names->table->slots[number].used_ms = now_ms;
	*ret = names->table->slots[number].host;
	return 0;
}
