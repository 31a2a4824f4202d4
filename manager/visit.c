#include "manager/visit.h"

#include "common/own.h"
#include "manager/budget.h"
#include "manager/revocation.h"

struct visit {
	LIST_ENTRY(visit) link;
	struct grant grant;
	struct charge connection;
	struct timer *expiry;
	visit_dismiss_fn *on_dismiss; /* NULL once it has been called. */
	void *context;
};

static LIST_HEAD(, visit) visits;

static void dismiss(struct visit *visit, const struct fault *fault)
{
	visit_dismiss_fn *on_dismiss = take_ptr(&visit->on_dismiss);

	if (on_dismiss)
		on_dismiss(visit->context, fault);
}

static void await_expiry(struct visit *visit)
{
	double left_ms = (double)visit->grant.expires_ms - loop_wall_time() * 1000;

	timer_start(visit->expiry, left_ms > 0 ? (uint64_t)left_ms + 1 : 0);
}

/* The timer's clock is not the ticket's, and may be early. */
static void on_expiry(void *context)
{
	struct visit *visit = context;
	struct fault fault;

	if (access_check_expiry(&visit->grant, &fault) < 0)
		dismiss(visit, &fault);
	else
		await_expiry(visit);
}

struct visit *visit_new(const struct grant *grant, visit_dismiss_fn *on_dismiss, void *context)
{
	struct visit *visit = must_alloc(sizeof(*visit));

	*visit = (struct visit){ .grant = *grant, .on_dismiss = on_dismiss, .context = context };
	LIST_INSERT_HEAD(&visits, visit, link);
	charge_init(&visit->connection, grant, BUDGET_CONNECTIONS);
	charge_set(&visit->connection, 1);
	if (grant->expires_ms != 0) {
		visit->expiry = timer_new(on_expiry, visit);
		await_expiry(visit);
	}
	return visit;
}

void visit_free(struct visit *visit)
{
	if (!visit)
		return;
	LIST_REMOVE(visit, link);
	charge_finish(&visit->connection);
	timer_free(visit->expiry);
	free(visit);
}

void visit_dismiss_revoked(const struct session *session)
{
	struct visit *visit;
	struct fault fault;

	LIST_FOREACH(visit, &visits, link)
		if (revocation_check(session, &visit->grant, &fault) < 0)
			dismiss(visit, &fault);
}
