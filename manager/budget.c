#include "manager/budget.h"

#include <string.h>
#include <sys/queue.h>

#include "common/own.h"
#include "common/text.h"

struct account {
	LIST_ENTRY(account) link;
	enum role role;
	char session[SESSION_ID_SIZE];
	size_t charge_count;
	size_t held[BUDGET_KIND_COUNT];
};

static struct {
	LIST_HEAD(, account) accounts;
	size_t total[BUDGET_KIND_COUNT];
	size_t held[BUDGET_KIND_COUNT];
} budget;

void budget_init(size_t connections, size_t bytes)
{
	budget.total[BUDGET_CONNECTIONS] = connections;
	budget.total[BUDGET_BYTES] = bytes;
}

size_t budget_held(enum budget_kind kind)
{
	return budget.held[kind];
}

static struct account *account_of(const struct grant *grant)
{
	struct account *account;

	LIST_FOREACH(account, &budget.accounts, link)
		if (account->role == grant->role && text_equal(account->session, grant->session))
			return account;

	account = must_alloc(sizeof(*account));
	account->role = grant->role;
	memcpy(account->session, grant->session, sizeof(account->session));
	LIST_INSERT_HEAD(&budget.accounts, account, link);
	return account;
}

static bool has_room(const struct charge *charge, size_t more)
{
	const struct account *account = charge->account;
	size_t all = budget.held[charge->kind] + more;
	size_t own = account->role == ROLE_TOKEN ? 0 : account->held[charge->kind] + more;

	return all + own <= budget.total[charge->kind];
}

void charge_init(struct charge *charge, const struct grant *grant, enum budget_kind kind)
{
	*charge = (struct charge){ .account = account_of(grant), .kind = kind };
	charge->account->charge_count++;
}

void charge_finish(struct charge *charge)
{
	if (!charge->account)
		return;
	charge_set(charge, 0);

	struct account *account = take_ptr(&charge->account);
	if (--account->charge_count == 0) {
		LIST_REMOVE(account, link);
		free(account);
	}
}

void charge_set(struct charge *charge, size_t amount)
{
	size_t *own = &charge->account->held[charge->kind];
	size_t *all = &budget.held[charge->kind];

	*own = *own - charge->amount + amount;
	*all = *all - charge->amount + amount;
	charge->amount = amount;
}

bool charge_try(struct charge *charge, size_t amount)
{
	bool is_exempt = charge->kind == BUDGET_BYTES && charge->account->role == ROLE_TOKEN &&
			 amount <= BUDGET_SMALL_SIZE;

	if (amount > charge->amount && !is_exempt && !has_room(charge, amount - charge->amount))
		return false;
	charge_set(charge, amount);
	return true;
}

bool charge_is_overdrawn(const struct charge *charge)
{
	return !has_room(charge, 0);
}

int budget_check_connection(const struct grant *grant, struct fault *fault)
{
	struct charge trial;

	charge_init(&trial, grant, BUDGET_CONNECTIONS);
	bool fits = has_room(&trial, 1);
	charge_finish(&trial);
	if (fits)
		return 0;
	return fault_set(fault, FAULT_CAPACITY,
			 "Too many connections are open; close some, or try again later.");
}

int budget_refuse_memory(struct fault *fault)
{
	return fault_set(fault, FAULT_CAPACITY,
			 "The manager has no memory to spare for this request; read the answers "
			 "that wait and let other calls finish, then send it again.");
}
