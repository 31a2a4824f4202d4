#include "common/channel.h"

#include <string.h>
#include <sys/socket.h>

#include "common/own.h"
#include "common/unix.h"

#define READ_SIZE (16 * KIB)

/* A larger input buffer is given back as soon as it is empty. */
#define IDLE_CAPACITY_MAX (4 * MIB)

/* So that a screenshot goes in one write, with no copy queued. The kernel may grant less. */
#define SEND_BUFFER_SIZE (2 * MIB)

struct channel_output {
	STAILQ_ENTRY(channel_output) link;
	struct buffer bytes;
	int fd;
};

void channel_init(struct channel *channel, int fd, size_t frame_max, bool accepts_fds)
{
	*channel = (struct channel){ .fd = fd, .frame_max = frame_max, .accepts_fds = accepts_fds };
	STAILQ_INIT(&channel->output);
	setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){ SEND_BUFFER_SIZE }, sizeof(int));
}

static void drop_first_output(struct channel *channel)
{
	struct channel_output *output = STAILQ_FIRST(&channel->output);

	STAILQ_REMOVE_HEAD(&channel->output, link);
	channel->output_size -= output->bytes.size;
	buffer_finish(&output->bytes);
	close_fd(&output->fd);
	free(output);
}

void channel_finish(struct channel *channel)
{
	while (!STAILQ_EMPTY(&channel->output))
		drop_first_output(channel);
	while (channel->input_fd_count > 0)
		close(channel_take_fd(channel));
	buffer_finish(&channel->input);
	close_fd(&channel->fd);
}

/* The rest of a frame that has begun, so that a large one is read straight into its place. */
static size_t wanted_size(const struct channel *channel)
{
	const struct buffer *input = &channel->input;

	if (input->size < FRAME_LENGTH_SIZE)
		return READ_SIZE;

	size_t length = frame_get_length(input->data);
	if (length > channel->frame_max || FRAME_LENGTH_SIZE + length <= input->size)
		return READ_SIZE;
	return FRAME_LENGTH_SIZE + length - input->size;
}

int channel_read(struct channel *channel)
{
	struct buffer *input = &channel->input;
	AUTO_CLOSE int fd = -1;

	int r = buffer_reserve(input, wanted_size(channel));
	if (r < 0)
		return r;

	ssize_t n = unix_receive(channel->fd, input->data + input->size, buffer_room(input),
				 channel->accepts_fds ? &fd : NULL);
	if (n == -EAGAIN)
		return 0;
	if (n <= 0)
		return n == 0 ? -EPIPE : (int)n;
	input->size += (size_t)n;

	if (fd >= 0) {
		if (channel->input_fd_count == CHANNEL_FDS_MAX)
			return -ETOOMANYREFS;
		channel->input_fds[channel->input_fd_count++] = take_fd(&fd);
	}
	return 0;
}

int channel_next(struct channel *channel, struct frame *ret)
{
	struct buffer *input = &channel->input;

	if (input->size == 0 && input->capacity > IDLE_CAPACITY_MAX)
		buffer_finish(input);
	if (input->size < FRAME_LENGTH_SIZE)
		return 0;

	/* Checked before waiting for the body, or the peer would choose how much we buffer. */
	size_t length = frame_get_length(input->data);
	if (length > channel->frame_max)
		return -EMSGSIZE;
	if (input->size - FRAME_LENGTH_SIZE < length)
		return 0;

	int r = frame_split(input->data + FRAME_LENGTH_SIZE, length, ret);
	if (r < 0)
		return r;
	buffer_consume(input, FRAME_LENGTH_SIZE + length);
	return 1;
}

int channel_take_fd(struct channel *channel)
{
	if (channel->input_fd_count == 0)
		return -1;

	int fd = channel->input_fds[0];
	memmove(channel->input_fds, channel->input_fds + 1, --channel->input_fd_count * sizeof(fd));
	return fd;
}

/* Queues what is left of head and tail after the first `sent` bytes. Takes head and fd. */
static int queue_rest(struct channel *channel, struct buffer *head, const uint8_t *tail,
		      size_t tail_size, size_t sent, int *fd)
{
	size_t head_sent = sent < head->size ? sent : head->size;
	size_t tail_sent = sent - head_sent;

	buffer_consume(head, head_sent);
	if (tail_sent < tail_size &&
	    buffer_append(head, tail + tail_sent, tail_size - tail_sent) < 0)
		return -ENOMEM;
	if (head->size == 0)
		return 0;

	struct channel_output *output = must_alloc(sizeof(*output));
	output->bytes = buffer_take(head);
	output->fd = sent == 0 ? take_fd(fd) : -1;
	STAILQ_INSERT_TAIL(&channel->output, output, link);
	channel->output_size += output->bytes.size;
	return 0;
}

int channel_send(struct channel *channel, const json_t *json, const void *tail, size_t tail_size,
		 int fd)
{
	static const uint8_t unknown_length[FRAME_LENGTH_SIZE];
	AUTO_BUFFER struct buffer head = { 0 };
	AUTO_CLOSE int owned_fd = fd;
	ssize_t sent = 0;

	if (buffer_append(&head, unknown_length, sizeof(unknown_length)) < 0 ||
	    frame_append_head(&head, json) < 0)
		return -ENOMEM;

	size_t length = head.size - FRAME_LENGTH_SIZE + tail_size;
	if (length > CHANNEL_FRAME_MAX)
		return -EMSGSIZE;
	if (channel->output_size + length > CHANNEL_QUEUE_MAX)
		return -ENOBUFS;
	frame_put_length(head.data, length);

	if (STAILQ_EMPTY(&channel->output)) {
		struct iovec parts[] = { { head.data, head.size }, { (void *)tail, tail_size } };

		sent = unix_send(channel->fd, parts, ARRAY_SIZE(parts), owned_fd);
		if (sent == -EAGAIN)
			sent = 0;
		if (sent < 0)
			return (int)sent;
	}
	return queue_rest(channel, &head, tail, tail_size, (size_t)sent, &owned_fd);
}

int channel_flush(struct channel *channel)
{
	while (!STAILQ_EMPTY(&channel->output)) {
		struct channel_output *output = STAILQ_FIRST(&channel->output);
		struct iovec part = { output->bytes.data, output->bytes.size };

		ssize_t sent = unix_send(channel->fd, &part, 1, output->fd);
		if (sent < 0)
			return sent == -EAGAIN ? 0 : (int)sent;

		close_fd(&output->fd);
		buffer_consume(&output->bytes, (size_t)sent);
		channel->output_size -= (size_t)sent;
		if (output->bytes.size == 0)
			drop_first_output(channel);
	}
	return 0;
}
