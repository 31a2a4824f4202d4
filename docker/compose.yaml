# docker compose up --build --detach --wait
# The variables come from the environment, or from .env beside this file. See docs/docker.md.

name: deskbox

services:
  deskbox:
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        BASE: ${DESKBOX_BASE:-debian:12-slim}
        PACKAGES: ${DESKBOX_PACKAGES:-}
    command: >-
      serve --listen 0.0.0.0:7700 --public-url http://127.0.0.1:${DESKBOX_PORT:-7700}
      ${DESKBOX_OPTIONS:-}
    ports:
      - 127.0.0.1:${DESKBOX_PORT:-7700}:7700
    extra_hosts:
      - host.docker.internal:host-gateway
    volumes:
      - state:/var/lib/deskbox
    restart: unless-stopped
    stop_grace_period: 70s # The manager gives its sessions 60 s to end.

    # For all sessions together. The container cannot make cgroups for each.
    mem_limit: ${DESKBOX_MEMORY:-8g}
    memswap_limit: ${DESKBOX_MEMORY:-8g}
    cpus: ${DESKBOX_CPUS:-0}
    pids_limit: ${DESKBOX_PIDS:-8192}

    # Less than a container usually has. The image's user is not root.
    cap_drop: [ALL]
    read_only: true
    tmpfs: [/tmp, /var/tmp]
    security_opt:
      - no-new-privileges:true

      # Docker's profile lets no such user make a namespace, or mount in one.
      - seccomp=seccomp.json

      # A session mounts its own /proc and /sys, which the kernel refuses while parts of the
      # container's are covered. Sessions cover those parts again.
      - systempaths=unconfined

      # Docker's AppArmor profile denies every mount. Without AppArmor this changes nothing.
      - apparmor=unconfined

volumes:
  state:
