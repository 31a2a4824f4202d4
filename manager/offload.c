#include "manager/offload.h"

#include <sys/resource.h>
#include <uv.h>

#include "common/own.h"

#define OFFLOAD_NICE 10

struct job {
	uv_work_t request;
	loop_fn *work;
	loop_fn *on_done;
	void *context;
};

static void on_thread(uv_work_t *request)
{
	struct job *job = request->data;

	/* On Linux this is for one thread alone. The loop's is what other sessions wait for. */
	setpriority(PRIO_PROCESS, 0, OFFLOAD_NICE);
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
