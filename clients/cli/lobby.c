#include "clients/cli/lobby.h"

#include <openssl/rand.h>
#include <string.h>
#include <sys/socket.h>

#include "clients/cli/rfb_login.h"
#include "common/loop.h"
#include "common/own.h"

struct lobby_guest {
	struct lobby *lobby;
	size_t place;
	uint64_t entered_ms;
	int fd;
	struct watch *watch;
	struct timer *patience;

	struct rfb_login login;
	uint8_t message[RFB_LOGIN_MESSAGE_MAX];
	size_t size;
};

/* Frees the guest, and gives its socket to the caller. */
static int leave(struct lobby_guest *guest)
{
	int fd = guest->fd;

	guest->lobby->guests[guest->place] = NULL;
	watch_free(guest->watch);
	timer_free(guest->patience);
	free(guest);
	return fd;
}

static void send_away(void *context)
{
	close(leave(context));
}

/* A whole login is far less than any socket holds. */
static int say(const struct lobby_guest *guest, const void *data, size_t size)
{
	return size == 0 || send(guest->fd, data, size, MSG_NOSIGNAL) == (ssize_t)size ? 0 : -EPIPE;
}

static int converse(struct lobby_guest *guest)
{
	AUTO_BUFFER struct buffer reply = { 0 };
	size_t wanted = rfb_login_wanted(&guest->login);

	ssize_t n = read(guest->fd, guest->message + guest->size, wanted - guest->size);
	if (n <= 0)
		return n < 0 && errno == EAGAIN ? 0 : -EPIPE;
	guest->size += (size_t)n;
	if (guest->size < wanted)
		return 0;
	guest->size = 0;

	int r = rfb_login_next(&guest->login, guest->message, &reply);
	int said = say(guest, reply.data, reply.size);
	return r ?: said;
}

static void on_readable(void *context, int events)
{
	struct lobby_guest *guest = context;
	struct lobby *lobby = guest->lobby;

	(void)events;
	int r = converse(guest);
	if (r < 0)
		send_away(guest);
	else if (guest->login.stage == RFB_LOGIN_DONE)
		lobby->on_admitted(leave(guest));
	if (r == -EACCES)
		lobby->on_wrong_password();
}

static size_t make_room(struct lobby *lobby)
{
	size_t oldest = 0;

	for (size_t i = 0; i < LOBBY_GUESTS_MAX; i++) {
		if (!lobby->guests[i])
			return i;
		if (lobby->guests[i]->entered_ms < lobby->guests[oldest]->entered_ms)
			oldest = i;
	}
	send_away(lobby->guests[oldest]);
	return oldest;
}

void lobby_enter(void *context, int fd)
{
	struct lobby *lobby = context;
	struct lobby_guest *guest = must_alloc(sizeof(*guest));

	*guest = (struct lobby_guest){
		.lobby = lobby,
		.place = make_room(lobby),
		.entered_ms = loop_now_ms(),
		.fd = fd,
		.watch = watch_new(fd, WATCH_READ, on_readable, guest),
		.patience = timer_new(send_away, guest),
		.login.password = lobby->password,
	};
	lobby->guests[guest->place] = guest;
	timer_start(guest->patience, LOBBY_PATIENCE_S * UINT64_C(1000));

	if (!guest->watch || RAND_bytes(guest->login.challenge, RFB_LOGIN_CHALLENGE_SIZE) != 1 ||
	    say(guest, RFB_LOGIN_VERSION, strlen(RFB_LOGIN_VERSION)) < 0)
		send_away(guest);
}

void lobby_clear(struct lobby *lobby)
{
	for (size_t i = 0; i < LOBBY_GUESTS_MAX; i++)
		if (lobby->guests[i])
			send_away(lobby->guests[i]);
}
