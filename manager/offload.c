#include "manager/offload.h"

#include <uv.h>

#include "common/own.h"

struct job {
	uv_work_t request;
	loop_fn *work;
	loop_fn *on_done;
	void *context;
};

static void on_thread(uv_work_t *request)
{
	struct job *job = request->data;

	job->work(job->context);
}

static void on_loop(uv_work_t *request, int status)
{
	AUTO_FREE struct job *job = request->data;

	(void)status;
	job->on_done(job->context);
}

void offload(loop_fn *work, loop_fn *on_done, void *context)
{
	struct job *job = must_alloc(sizeof(*job));

	*job = (struct job){ .work = work, .on_done = on_done, .context = context };
	job->request.data = job;
	uv_queue_work(uv_default_loop(), &job->request, on_thread, on_loop);
}
