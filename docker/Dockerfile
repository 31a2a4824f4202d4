# Build it from the top of the checkout: docker build -f docker/Dockerfile -t deskbox .
# docs/docker.md says how to run it.

ARG BASE=debian:12-slim

# What sessions see as /usr. Only a change to the lists of packages builds it again.
FROM ${BASE} AS desktop
ARG DEBIAN_FRONTEND=noninteractive
COPY scripts/install-deps /src/scripts/
COPY session/store/packages.sh /src/session/store/
RUN /src/scripts/install-deps run docker && rm -rf /src /var/lib/apt/lists/*

FROM desktop AS build
WORKDIR /src
COPY scripts/install-deps scripts/
COPY session/store/packages.sh session/store/
RUN scripts/install-deps build deb
COPY . .
RUN make deb

# The package names its libraries for this base and architecture, and has their notices.
FROM desktop
ARG DEBIAN_FRONTEND=noninteractive
ARG PACKAGES=
COPY --from=build /src/build/deskbox_*.deb /tmp/
RUN useradd --uid 1000 --user-group --home-dir /var/lib/deskbox deskbox \
	&& apt-get -qq update \
	&& apt-get -qq install --no-install-recommends /tmp/deskbox_*.deb ${PACKAGES} \
	&& rm -rf /tmp/deskbox_*.deb /var/lib/apt/lists/* \
	&& install -d -m 700 -o deskbox -g deskbox /var/lib/deskbox

USER 1000
ENV DESKBOX_STATE_DIR=/var/lib/deskbox
VOLUME /var/lib/deskbox
EXPOSE 7700

# That file names a port without TLS, whatever options the manager has.
HEALTHCHECK --interval=10s --start-period=60s \
	CMD ["sh", "-c", "curl -fsS --noproxy '*' $(cat $DESKBOX_STATE_DIR/url)/healthz"]

# Not `docker run --init`: that mounts a file under /usr, which then cannot be a layer.
ENTRYPOINT ["tini", "--", "deskbox"]
CMD ["serve", "--listen", "0.0.0.0:7700"]
